// Package literal parses the number and timestamp literals that messages and tables share.
package literal

// Invalid is the index that ScanNumber returns where no number starts.
const Invalid = -1

// IsJSONNumber reports whether the whole text is a number in the grammar of RFC 8259.
func IsJSONNumber(text string) bool { return ScanNumber(text, 0) == len(text) }

// ScanNumber returns the index after the JSON number that starts at index i, or Invalid.
func ScanNumber[Text string | []byte](text Text, i int) int {
	if hasByte(text, i, '-') {
		i++
	}
	if hasByte(text, i, '0') {
		i++
	} else {
		i = scanDigits(text, i)
	}
	if hasByte(text, i, '.') {
		i = scanDigits(text, i+1)
	}
	if hasByte(text, i, 'e') || hasByte(text, i, 'E') {
		i++
		if hasByte(text, i, '+') || hasByte(text, i, '-') {
			i++
		}
		i = scanDigits(text, i)
	}
	return i
}

func hasByte[Text string | []byte](text Text, i int, c byte) bool {
	return uint(i) < uint(len(text)) && text[i] == c
}

func scanDigits[Text string | []byte](text Text, start int) int {
	i := start
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return Invalid
	}
	return i
}
