//go:build linux

package realnodes

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

const (
	// BusyboxImage has a shell with busybox's commands, and sleeps by default. It is also the pods' sandbox image.
	BusyboxImage = "localhost/busybox:1"
	// ReflexRepository is where the nodes have Reflex's images.
	ReflexRepository = "localhost/reflex"
)

// writeBusyboxImage makes an image of a static busybox, and returns the path of its archive.
func writeBusyboxImage(busybox string) (string, error) {
	layer, err := busyboxLayer(busybox)
	if err != nil {
		return "", err
	}
	image, err := mutate.ConfigFile(empty.Image, &imagev1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       imagev1.RootFS{Type: "layers"},
		Config:       imagev1.Config{Cmd: []string{"sleep", "infinity"}, Env: []string{"PATH=/bin"}},
	})
	if err != nil {
		return "", err
	}
	image, err = mutate.AppendLayers(image, layer)
	if err != nil {
		return "", err
	}
	tag, err := name.NewTag(BusyboxImage)
	if err != nil {
		return "", err
	}
	archive := filepath.Join(os.TempDir(), "busybox-image.tar")
	return archive, tarball.WriteToFile(archive, tag, image)
}

func busyboxLayer(busybox string) (imagev1.Layer, error) {
	binary, err := os.ReadFile(busybox)
	if err != nil {
		return nil, err
	}
	var files bytes.Buffer
	writer := tar.NewWriter(&files)
	errs := []error{writer.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "bin/", Mode: 0o755})}
	for _, command := range []string{"sh", "sleep", "httpd", "mkdir", "chmod"} {
		errs = append(errs, writer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + command, Linkname: "busybox"}))
	}
	errs = append(errs, writer.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(binary))}))
	_, err = writer.Write(binary)
	errs = append(errs, err, writer.Close())
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil })
}
