package policy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestThePoliciesInTheDocsLoad(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml\n(apiVersion: descheduler/.*?)```")
	found := 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range example.FindAllSubmatch(text, -1) {
			found++
			if _, warnings := mustLoad(t, string(match[1])); len(warnings) > 0 {
				t.Errorf("%s: %q", page, warnings)
			}
		}
	}
	if found == 0 {
		t.Error("no example was found")
	}
}
