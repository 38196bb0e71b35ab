package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"os"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
)

// readAndDiscard repeats the lists whose first requests are in a file, and decodes no object. Like Reflex, it reads all kinds
// at once, and each kind's pages in turn.
func readAndDiscard(ctx context.Context, client kubernetes.Interface, args []string) error {
	content, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	var listsByResource map[string][]string
	if err := json.Unmarshal(content, &listsByResource); err != nil {
		return err
	}
	var reads errgroup.Group
	for _, lists := range listsByResource {
		reads.Go(func() error {
			var errs []error
			for _, uri := range lists {
				errs = append(errs, discardList(ctx, client, uri))
			}
			return errors.Join(errs...)
		})
	}
	return reads.Wait()
}

// discardList follows its own continue tokens, because Reflex's have expired by then in a large cluster.
func discardList(ctx context.Context, client kubernetes.Interface, firstURI string) error {
	page, err := url.Parse(firstURI)
	if err != nil {
		return err
	}
	limit := page.Query().Get("limit")
	// Reflex asks for one object only to learn the server's version.
	isPeek := limit == "1"
	for {
		token, err := discardPage(ctx, client, page.String())
		if err != nil || token == "" || isPeek {
			return err
		}
		page.RawQuery = url.Values{"limit": {limit}, "continue": {token}}.Encode()
	}
}

func discardPage(ctx context.Context, client kubernetes.Interface, uri string) (continueToken string, err error) {
	// Reflex asks for no compression either.
	body, err := client.CoreV1().RESTClient().Get().RequestURI(uri).
		SetHeader("Accept", runtime.ContentTypeProtobuf).
		SetHeader("Accept-Encoding", "identity").
		Stream(ctx)
	if err != nil {
		return "", err
	}
	defer body.Close()
	reply := bufio.NewReader(body)
	// A reply that is shorter than the buffer is no error, and the copy reports any other.
	head, _ := reply.Peek(reply.Size())
	meta, metaErr := listMetaOf(head)
	_, err = io.Copy(io.Discard, reply)
	return meta.Continue, errors.Join(err, metaErr)
}

// listMetaOf reads the start of a list in protobuf. That has a magic number, the type, and then the list, which begins with its metadata.
func listMetaOf(head []byte) (metav1.ListMeta, error) {
	const magicSize, tagSize = 4, 1
	skip := func(bytes int) { head = head[min(max(bytes, 0), len(head)):] }
	skip(magicSize)
	_, _, typeSize := protowire.ConsumeField(head)
	skip(typeSize + tagSize)
	_, lengthSize := protowire.ConsumeVarint(head)
	skip(lengthSize + tagSize)
	encoded, size := protowire.ConsumeBytes(head)
	var meta metav1.ListMeta
	if size < 0 {
		return meta, protowire.ParseError(size)
	}
	err := meta.Unmarshal(encoded)
	return meta, err
}
