package export

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/suyashkumar/dicom"
	"github.com/suyashkumar/dicom/pkg/tag"
	"github.com/suyashkumar/dicom/pkg/uid"
)

// dataset holds DICOM attributes as plain values: a string, an int or a float64, a slice of one
// of those, pixel bytes, or for a sequence a dataset or a slice of them. "" is an empty attribute.
type dataset map[tag.Tag]any

// with returns a copy of d with more attributes.
func (d dataset) with(more ...dataset) dataset {
	merged := maps.Clone(d)
	for _, m := range more {
		maps.Copy(merged, m)
	}
	return merged
}

// write encodes d as a DICOM file.
func (d dataset) write(w io.Writer) error {
	elements, err := d.with(dataset{
		tag.FileMetaInformationVersion: []byte{0, 1},
		tag.MediaStorageSOPClassUID:    d[tag.SOPClassUID],
		tag.MediaStorageSOPInstanceUID: d[tag.SOPInstanceUID],
		tag.TransferSyntaxUID:          uid.ExplicitVRLittleEndian,
		tag.ImplementationClassUID:     newUID("implementation"),
		tag.SpecificCharacterSet:       "ISO_IR 192", // UTF-8
	}).elements()
	if err != nil {
		return err
	}
	return dicom.Write(w, dicom.Dataset{Elements: elements})
}

func (d dataset) elements() (elements []*dicom.Element, err error) {
	for _, t := range slices.SortedFunc(maps.Keys(d), tag.Tag.Compare) {
		value, err := libraryValue(t, d[t])
		if err != nil {
			return nil, err
		}
		e, err := dicom.NewElement(t, value)
		if err != nil {
			return nil, err
		}
		elements = append(elements, e)
	}
	return elements, nil
}

// libraryValue converts a value to the form in which the library takes that attribute.
func libraryValue(t tag.Tag, value any) (_ any, err error) {
	vr := tag.MustFind(t).VRs[0]
	switch x := value.(type) {
	case string:
		return []string{cleanText(vr, x)}, nil
	case int:
		if vr == "IS" {
			return []string{strconv.Itoa(x)}, nil
		}
		return []int{x}, nil
	case float64:
		return libraryValue(t, []float64{x})
	case []float64:
		if vr == "DS" {
			return decimals(x), nil
		}
	case []byte:
		if t == tag.PixelData {
			// The library would encode pixels one by one, and does not pad them.
			return dicom.PixelDataInfo{IntentionallyUnprocessed: true, UnprocessedValueData: append(x, make([]byte, len(x)%2)...)}, nil
		}
	case dataset:
		return libraryValue(t, []dataset{x})
	case []dataset:
		items := make([][]*dicom.Element, len(x))
		for i, item := range x {
			if items[i], err = item.elements(); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return value, nil
}

// decimals formats numbers within DICOM's 16 characters.
func decimals(numbers []float64) (texts []string) {
	for _, x := range numbers {
		if x == 0 {
			x = 0 // not -0
		}
		texts = append(texts, strconv.FormatFloat(x, 'g', 9, 64))
	}
	return texts
}

// textLimits gives the most bytes in a value, by its type.
var textLimits = map[string]int{"SH": 16, "LO": 64, "ST": 1024, "LT": 10240}

// cleanText keeps any text one valid value: a backslash would split it, and DICOM bounds its length.
func cleanText(vr, text string) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == '\\' || unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
	if vr == "PN" {
		return cleanName(text)
	}
	if limit, ok := textLimits[vr]; ok {
		return cut(text, limit)
	}
	return text
}

// cleanName keeps a name to three spellings of five parts. It leaves whole every name that the
// standard allows, which counts characters by spelling, although dciodvfy counts all the bytes.
func cleanName(name string) string {
	const limit = 64
	spellings, tooLong := splitAtMost(name, "=", 3), false
	for i, s := range spellings {
		spellings[i] = strings.Join(splitAtMost(s, "^", 5), "^")
		tooLong = tooLong || utf8.RuneCountInString(s) > limit
	}
	if name = strings.Join(spellings, "="); tooLong {
		return cut(name, limit)
	}
	return name
}

// splitAtMost splits text into up to n parts, with spaces for any further separators.
func splitAtMost(text, separator string, n int) []string {
	parts := strings.SplitN(text, separator, n)
	parts[len(parts)-1] = strings.ReplaceAll(parts[len(parts)-1], separator, " ")
	return parts
}

// cut shortens text to at most n bytes of whole characters.
func cut(text string, n int) string { return strings.ToValidUTF8(text[:min(len(text), n)], "") }

// digest hashes the printed form of its parts.
func digest(parts ...any) [sha256.Size]byte {
	text := []byte("snapmri")
	for _, part := range parts {
		text = fmt.Appendf(text, "\x00%v", part)
	}
	return sha256.Sum256(text)
}

// newUID returns the UID of a version 8 UUID that depends only on parts.
func newUID(parts ...any) string {
	sum := digest(parts...)
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return "2.25." + new(big.Int).SetBytes(sum[:16]).String()
}
