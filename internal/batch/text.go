package batch

import (
	"fmt"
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

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// ranges writes ascending numbers briefly, as in "0-3, 7".
func ranges(numbers []int) string {
	var parts []string
	for first, i := 0, 0; i < len(numbers); i++ {
		if i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			continue
		}
		part := strconv.Itoa(numbers[first])
		if i > first {
			part += "-" + strconv.Itoa(numbers[i])
		}
		parts, first = append(parts, part), i+1
	}
	return strings.Join(parts, ", ")
}
