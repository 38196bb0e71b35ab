package strictyaml

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
)

type taggedField struct {
	reflect.StructField
	key string
}

// fieldsOf lists a struct's fields that have a json name, with those of the
// structs that it embeds.
func fieldsOf(t reflect.Type) []taggedField {
	var fields []taggedField
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			fields = append(fields, taggedField{f, key})
		}
	}
	return fields
}

// Learn notes where the keys of a type belong, to tell when one is misplaced.
// place is the type's own path, as the hint should show it.
func (d *Decoder) Learn(t reflect.Type, place string) {
	switch t.Kind() {
	case reflect.Pointer:
		d.Learn(t.Elem(), place)
	case reflect.Slice:
		d.Learn(t.Elem(), place+"[]")
	case reflect.Struct:
		for _, f := range fieldsOf(t) {
			d.homes[f.key] = append(d.homes[f.key], cmp.Or(place, "the top level"))
			d.Learn(f.Type, strings.TrimPrefix(place+"."+f.key, "."))
		}
	}
}

func (d *Decoder) hint(key string, siblings []taggedField) string {
	const mostHomes = 3
	if homes := d.homes[key]; len(homes) > 0 && len(homes) <= mostHomes {
		return "; it belongs in " + strings.Join(homes, " or ")
	}
	var keys []string
	for _, f := range siblings {
		keys = append(keys, f.key)
	}
	return cmp.Or(DidYouMean(key, keys), "; the fields here are "+strings.Join(keys, ", "))
}

// DidYouMean returns the end of a message that suggests the candidate nearest
// to a misspelt word, or "" when none is near.
func DidYouMean(word string, candidates []string) string {
	best, least := "", min(len(word)/3, 3)+1
	for _, candidate := range candidates {
		if distance := editDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		substitute := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				substitute++
			}
			substitute, row[j+1] = row[j+1], min(substitute, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
