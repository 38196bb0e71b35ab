package main

import (
	"archive/zip"
	"context"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is the number that distroless images give to nonroot.
const user = "65532"

// baseFiles are all that the image has beside the binary. None is of the machine that builds
// it: the roots are Mozilla's, and the time zones come with Go.
func baseFiles(ctx context.Context) ([]entry, error) {
	var roots []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil { // PEM cannot say that one is trusted only in part
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	goRoot, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	zones, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(goRoot)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		return nil, err
	}
	defer zones.Close()
	entries, err := filesIn(zones, "usr/share/zoneinfo/")
	return append(entries,
		entry{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: roots},
		entry{name: "etc/passwd", mode: 0o644, content: []byte("nonroot:x:" + user + ":" + user + "::/:/sbin/nologin\n")},
		entry{name: "usr/share/doc/reflex/LICENSE", mode: 0o644, content: licence},
	), err
}
