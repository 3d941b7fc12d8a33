package batch

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable makes text from a file, or a file's name, safe to show on one line of a terminal.
// Control characters become escapes.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
