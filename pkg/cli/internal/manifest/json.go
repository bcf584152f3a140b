package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

var (
	jsonStart     = regexp.MustCompile(`\A[\s\[]*\{\s*["}]`)
	errJSONSyntax = errors.New("not valid JSON")
)

// parseJSON reads a series of JSON values. It goes token by token in order to see duplicate keys.
func parseJSON(name string, text []byte) ([]parsed, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var values []parsed
	line, counted := 1, 0
	for {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\n"))
		if start == len(text) {
			return values, nil
		}
		line += bytes.Count(text[counted:start], []byte("\n"))
		counted = start
		source := Source{File: name, Document: len(values) + 1, Line: line}
		value, err := jsonValue(decoder, 0)
		if err != nil {
			source.Line = lineAt(text, int(decoder.InputOffset()))
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		values = append(values, parsed{value, source})
	}
}

func jsonValue(decoder *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	token, err := jsonToken(decoder)
	if err != nil {
		return nil, err
	}
	switch token {
	case json.Delim('{'):
		return jsonObject(decoder, depth)
	case json.Delim('['):
		return jsonArray(decoder, depth)
	}
	number, ok := token.(json.Number)
	if !ok {
		return token, nil
	}
	if whole, err := number.Int64(); err == nil {
		return whole, nil
	}
	fraction, _ := number.Float64() // Out of range it is infinite, which fromFloat refuses.
	return fromFloat(fraction)
}

func jsonObject(decoder *json.Decoder, depth int) (any, error) {
	object := map[string]any{}
	for decoder.More() {
		token, err := jsonToken(decoder)
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		if _, twice := object[key]; twice {
			return nil, fmt.Errorf("duplicate key %q; keep one", key)
		}
		if object[key], err = jsonValue(decoder, depth+1); err != nil {
			return nil, err
		}
	}
	_, err := jsonToken(decoder)
	return object, err
}

func jsonArray(decoder *json.Decoder, depth int) (any, error) {
	array := []any{}
	for decoder.More() {
		item, err := jsonValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := jsonToken(decoder)
	return array, err
}

func jsonToken(decoder *json.Decoder) (json.Token, error) {
	token, err := decoder.Token()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: the text ends in the middle of a value", errJSONSyntax)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errJSONSyntax, err)
	}
	return token, nil
}
