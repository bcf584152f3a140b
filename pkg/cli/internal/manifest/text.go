package manifest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\ufeff"

// toText returns data as UTF-8 with LF line ends and no byte-order mark.
func toText(name string, data []byte) ([]byte, error) {
	if order := utf16Order(data); order != nil {
		var whole bool
		data, whole = fromUTF16(data, order)
		if !whole {
			return nil, fmt.Errorf("%s: broken UTF-16; save the file as UTF-8", Source{File: name, Line: lineAt(data, len(data))})
		}
	}
	for bytes.HasPrefix(data, []byte(byteOrderMark)) {
		data = data[len(byteOrderMark):]
	}
	// Files that were joined with cat keep their marks.
	for _, change := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n" + byteOrderMark, "\n"}} {
		if old := []byte(change[0]); bytes.Contains(data, old) {
			data = bytes.ReplaceAll(data, old, []byte(change[1]))
		}
	}
	for i := 0; i < len(data); {
		char, size := utf8.DecodeRune(data[i:])
		switch {
		case char == utf8.RuneError && size == 1:
			return nil, fmt.Errorf("%s: the byte 0x%02X is not UTF-8; save the file as UTF-8", Source{File: name, Line: lineAt(data, i)}, data[i])
		case char < ' ' && char != '\n' && char != '\t':
			return nil, fmt.Errorf("%s: control character %U; a manifest must be plain YAML or JSON text", Source{File: name, Line: lineAt(data, i)}, char)
		}
		i += size
	}
	return data, nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero byte of a first character that is ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
		return nil
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	default:
		return nil
	}
}

// fromUTF16 converts as much of data as is valid. Library decoders would put U+FFFD in place of the rest.
func fromUTF16(data []byte, order binary.ByteOrder) (text []byte, whole bool) {
	text = make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		char := rune(order.Uint16(data))
		if utf16.IsSurrogate(char) {
			data = data[2:]
			if len(data) < 2 {
				return text, false
			}
			char = utf16.DecodeRune(char, rune(order.Uint16(data)))
			if char == utf8.RuneError {
				return text, false
			}
		}
		text = utf8.AppendRune(text, char)
	}
	return text, len(data) == 0
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
