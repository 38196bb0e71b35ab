package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var errNoObject = errors.New("this is not a whole Kubernetes object or list; give the output of `kubectl get -o yaml` or `-o json`")

type decoder struct {
	each Each
	// untyped are items that leave it to their list to say what they are.
	untyped []json.RawMessage
}

func (d *decoder) json(input io.Reader) error {
	stream := json.NewDecoder(input)
	for {
		first, err := stream.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil, first == nil:
		case first == json.Delim('['):
			err = cmp.Or(d.items(stream), d.endList(metav1.TypeMeta{Kind: "List"}))
		case first == json.Delim('{'):
			err = d.objectOrList(stream)
		default:
			err = errNoObject
		}
		if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
			return fmt.Errorf("after byte %d: %w", stream.InputOffset(), err)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("it ends in the middle of an object")
		}
		if err != nil {
			return err
		}
	}
}

// items reads the rest of an array.
func (d *decoder) items(stream *json.Decoder) error {
	for stream.More() {
		var item json.RawMessage
		if err := stream.Decode(&item); err != nil {
			return err
		}
		if err := d.item(item); err != nil {
			return err
		}
	}
	_, err := stream.Token()
	return err
}

func (d *decoder) item(item json.RawMessage) error {
	var header struct {
		metav1.TypeMeta
		Items json.RawMessage `json:"items"`
	}
	switch err := json.Unmarshal(item, &header); {
	case err != nil:
		return errNoObject
	case header.Kind == "":
		d.untyped = append(d.untyped, item)
		return nil
	case header.Items != nil:
		return (&decoder{each: d.each}).json(bytes.NewReader(item))
	}
	return d.object(header.TypeMeta, item)
}

// objectOrList reads the rest of a JSON object. kubectl names a list's kind only after its items.
func (d *decoder) objectOrList(stream *json.Decoder) error {
	fields, isList := map[string]json.RawMessage{}, false
	for stream.More() {
		key, err := stream.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			isList, err = true, d.listItems(stream)
		} else {
			var value json.RawMessage
			err = stream.Decode(&value)
			fields[fmt.Sprint(key)] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := stream.Token(); err != nil {
		return err
	}
	var typ metav1.TypeMeta
	whole, err := json.Marshal(fields)
	switch {
	case err != nil || json.Unmarshal(whole, &typ) != nil || typ.Kind == "":
		return errNoObject
	case isList:
		return d.endList(typ)
	}
	return d.object(typ, whole)
}

func (d *decoder) listItems(stream *json.Decoder) error {
	switch first, err := stream.Token(); {
	case err != nil, first == nil:
		return err
	case first != json.Delim('['):
		return errNoObject
	}
	return d.items(stream)
}

func (d *decoder) endList(list metav1.TypeMeta) error {
	untyped := d.untyped
	d.untyped, list.Kind = nil, strings.TrimSuffix(list.Kind, "List")
	for _, item := range untyped {
		if list.Kind == "" {
			return errors.New("an item of the list has no kind")
		}
		if err := d.object(list, item); err != nil {
			return err
		}
	}
	return nil
}
