package load

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/reflex-descheduler/reflex/internal/policy"
)

// maxReply leaves room for a series of each of 150,000 pods.
const maxReply = 32 << 20

// transport signs each request, and turns whatever is wrong with a reply into a Fault. It
// follows no redirect, and blanks out the credentials that an error repeats.
type transport struct {
	config *policy.Prometheus
	user   *url.Userinfo
	// secretToken returns the token of the watched Secret.
	secretToken func() (string, error)
	next        http.RoundTripper
}

func tlsConfig(config *policy.Prometheus) (*tls.Config, error) {
	settings := &tls.Config{ServerName: config.TLS.ServerName, MinVersion: tls.VersionTLS12}
	if file := config.TLS.CAFile; file != "" {
		authority, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		system, _ := x509.SystemCertPool() // an image may have none
		if settings.RootCAs = cmp.Or(system, x509.NewCertPool()); !settings.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("%s holds no PEM certificate", file)
		}
	}
	if config.TLS.CertFile == "" {
		return settings, nil
	}
	// Reading the files for each handshake picks up a renewed certificate.
	settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := tls.LoadX509KeyPair(config.TLS.CertFile, config.TLS.KeyFile)
		return &certificate, err
	}
	_, err := settings.GetClientCertificate(nil)
	return settings, err
}

func readSecret(file string) (string, error) {
	content, err := os.ReadFile(file)
	return strings.TrimSpace(string(content)), err
}

// sign reads the credentials afresh, as they may have been rotated.
func (t *transport) sign(header http.Header) (secrets []string, err error) {
	set := func(name, scheme, value string) {
		header.Set(name, scheme+value)
		secrets = append(secrets, value)
	}
	basic := func(user, password string) {
		set("Authorization", "Basic ", base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
		secrets = append(secrets, password)
	}
	for _, h := range t.config.Headers {
		value := h.Value
		if h.ValueFile != "" {
			if value, err = readSecret(h.ValueFile); err != nil {
				return nil, err
			}
		}
		set(h.Name, "", value)
	}
	var secret string
	switch config := t.config; {
	case config.Token.File != "":
		secret, err = readSecret(config.Token.File)
		set("Authorization", "Bearer ", secret)
	case config.Token.Secret.Name != "":
		secret, err = t.secretToken()
		set("Authorization", "Bearer ", secret)
	case config.BasicAuth.Username != "":
		secret, err = readSecret(config.BasicAuth.PasswordFile)
		basic(config.BasicAuth.Username, secret)
	case t.user != nil:
		secret, _ = t.user.Password()
		basic(t.user.Username(), secret)
	}
	return secrets, err
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	secrets, err := t.sign(request.Header)
	if err != nil {
		return nil, failed(Denied, "cannot read the credentials: %v", err)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, failed(Partial, "the reply broke off after %d bytes", len(body))
	} else if err != nil {
		return nil, err
	}
	// The client then tries again with GET.
	if response.StatusCode != http.StatusMethodNotAllowed || request.Method != http.MethodPost {
		if fault, message := inspect(response.StatusCode, body); fault != "" {
			for _, secret := range secrets {
				if secret != "" {
					message = strings.ReplaceAll(message, secret, "***")
				}
			}
			return nil, failed(fault, "%s", message)
		}
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func inspect(status int, body []byte) (Fault, string) {
	var reply struct {
		Status, ErrorType, Error string
		Warnings                 []string
		IsPartial                bool
		Data                     struct{ ResultType string }
	}
	malformed := json.Unmarshal(body, &reply) != nil || reply.Status == ""
	answered := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	switch {
	case len(body) > maxReply:
		return Oversized, fmt.Sprintf("the reply is over %d MiB; aggregate the query to one series for each node", maxReply>>20)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return Denied, answered + "; check the credentials"
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return Rejected, answered + "; no redirect is followed, so give the final URL"
	case reply.ErrorType == "timeout", status == http.StatusGatewayTimeout:
		return Timeout, "the query timed out on the server"
	case reply.Status == "error":
		return Rejected, "the query failed: " + reply.Error
	case status != http.StatusOK:
		return Rejected, answered
	case malformed:
		return Malformed, "the reply is not from Prometheus's query API; check the URL"
	case reply.IsPartial:
		return Partial, "the server could answer only in part"
	case len(reply.Warnings) > 0:
		return Warning, "the result may be incomplete, as the server warns: " + strings.Join(reply.Warnings, "; ")
	case reply.Data.ResultType != "vector":
		return WrongType, fmt.Sprintf("the result is a %.20s, but must be an instant vector with a series for each node", reply.Data.ResultType)
	}
	return "", ""
}
