// Package s3 lists and reads the objects in a bucket, which it addresses by path.
package s3

import (
	"context"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"installer/internal/inventory"
)

// Bucket is a client of one.
type Bucket struct {
	settings inventory.S3
	client   http.Client
}

// New returns a client that follows no redirect, since a signature holds for one address only.
func New(settings inventory.S3, transport http.RoundTripper) *Bucket {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Bucket{settings, http.Client{Transport: transport, CheckRedirect: stay}}
}

// Address returns how an object is shown.
func (b *Bucket) Address(key string) string { return "s3://" + b.settings.Bucket + "/" + key }

// List returns all the keys with a prefix.
func (b *Bucket) List(ctx context.Context, prefix string) (keys []string, err error) {
	query := url.Values{"list-type": {"2"}, "prefix": {prefix}}
	for {
		var text strings.Builder
		if err := b.get(ctx, "", query, &text); err != nil {
			return nil, err
		}
		var page struct {
			XMLName               xml.Name `xml:"ListBucketResult"`
			Keys                  []string `xml:"Contents>Key"`
			IsTruncated           bool
			NextContinuationToken string
		}
		if err := xml.Unmarshal([]byte(text.String()), &page); err != nil {
			return nil, fmt.Errorf("%s does not answer as S3 does: %w", b.settings.Endpoint, err)
		}
		if keys = append(keys, page.Keys...); !page.IsTruncated {
			return keys, nil
		}
		if next := page.NextContinuationToken; next == "" || next == query.Get("continuation-token") {
			return nil, fmt.Errorf("%s cuts its list short, and does not say how to go on", b.settings.Endpoint)
		}
		query.Set("continuation-token", page.NextContinuationToken)
	}
}

// Download streams an object. The error for one that is not there is fs.ErrNotExist.
func (b *Bucket) Download(ctx context.Context, key string, w io.Writer) error {
	return b.get(ctx, "/"+key, nil, w)
}

func (b *Bucket) get(ctx context.Context, path string, query url.Values, w io.Writer) error {
	address := b.settings.Endpoint + httpbinding.EscapePath("/"+b.settings.Bucket+path, false)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.URL.RawQuery = query.Encode()
	noBody := fmt.Sprintf("%x", sha256.Sum256(nil))
	request.Header.Set("X-Amz-Content-Sha256", noBody)
	login := aws.Credentials{AccessKeyID: b.settings.AccessKey.Reveal(), SecretAccessKey: b.settings.SecretKey.Reveal()}
	escapedOnce := func(options *signer.SignerOptions) { options.DisableURIPathEscaping = true }
	err = signer.NewSigner(escapedOnce).SignHTTP(ctx, login, request, noBody, "s3", b.settings.Region, time.Now())
	if err != nil {
		return err
	}
	response, err := b.client.Do(request)
	if failed, isOne := errors.AsType[*url.Error](err); isOne {
		return fmt.Errorf("%s: %w", b.settings.Endpoint, failed.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return b.refusal(response)
	}
	_, err = io.Copy(w, response.Body)
	return err
}

// refusal leaves out the rest of the answer, which may repeat the login.
func (b *Bucket) refusal(response *http.Response) error {
	var said struct{ Code, Message string }
	_ = xml.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&said) // the status stands without it
	if said.Code == "NoSuchKey" {
		return fs.ErrNotExist
	}
	text := b.settings.Endpoint + " answers " + response.Status
	if said.Code != "" {
		text += fmt.Sprintf(": %s (%s)", said.Code, said.Message)
	}
	return errors.New(text)
}
