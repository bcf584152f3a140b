package reader

import (
	"bufio"
	"io"
	"net/http"
)

const (
	// maxDepth is far beyond any real object. An API server accepts one of 10,000 levels, which is all that Go's decoder
	// takes. A list or a watch event adds levels to that, and could not even be split into its objects.
	maxDepth = 1000
	// tooDeep replaces a value below maxDepth.
	tooDeep = `"shoal.dev/nested-too-deeply"`
)

// depthLimiter is a transport whose responses have no JSON value below maxDepth.
type depthLimiter struct{ next http.RoundTripper }

func (d depthLimiter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(request)
	if err == nil {
		response.Body = &shallowBody{Closer: response.Body, source: bufio.NewReaderSize(response.Body, 32<<10)}
	}
	return response, err
}

type shallowBody struct {
	io.Closer
	source *bufio.Reader
	// pending is what is left to write of tooDeep.
	pending           string
	depth             int
	inString, escaped bool
}

// Read does not wait for more input once it has something to return, because a watch may pause after any event.
func (b *shallowBody) Read(out []byte) (n int, err error) {
	for n < len(out) {
		if b.pending != "" {
			copied := copy(out[n:], b.pending)
			n, b.pending = n+copied, b.pending[copied:]
			continue
		}
		if n > 0 && b.source.Buffered() == 0 {
			break
		}
		if out[n], err = b.source.ReadByte(); err != nil {
			break
		}
		if b.keeps(out[n]) {
			n++
		}
	}
	return n, err
}

func (b *shallowBody) keeps(c byte) bool {
	switch {
	case b.inString:
		b.inString, b.escaped = b.escaped || c != '"', !b.escaped && c == '\\'
	case c == '"':
		b.inString = true
	case c == '{' || c == '[':
		if b.depth++; b.depth == maxDepth+1 {
			b.pending = tooDeep
		}
	case c == '}' || c == ']':
		b.depth--
		return b.depth < maxDepth
	}
	return b.depth <= maxDepth
}
