package render

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// maxFloat replaces an infinity, which JSON cannot carry.
const maxFloat = 1e308

// appendExact appends the shortest text that reads back as v.
func appendExact(b []byte, v float64) []byte {
	switch magnitude := math.Abs(v); {
	case magnitude >= 1e-6 && magnitude < 1e18 || v == 0:
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	case magnitude <= maxFloat:
		return strconv.AppendFloat(b, v, 'e', -1, 64)
	case math.IsNaN(v):
		return append(b, "null"...)
	}
	return appendExact(b, math.Copysign(maxFloat, v))
}

// appendRounded appends v to nine significant digits, several times as fast as strconv.
func appendRounded(b []byte, v float64) []byte {
	magnitude := math.Abs(v)
	if !(magnitude > 1e-290 && magnitude < 1e290) {
		return appendExact(b, v)
	}
	if v < 0 {
		b = append(b, '-')
	}
	// log₁₀2 is about 78913/2¹⁸. The exponent that it gives may be one too low.
	exponent := (int(math.Float64bits(magnitude)>>52) - 1023) * 78913 >> 18
	scaled := magnitude * math.Pow10(8-exponent)
	if scaled >= 999999999.5 {
		scaled, exponent = scaled/10, exponent+1
	}
	digits := uint64(int64(scaled + 0.5))
	rest := spreadDigits(digits % 1e8)
	var text [9]byte
	text[0] = '0' + byte(digits/1e8)
	binary.LittleEndian.PutUint64(text[1:], rest+0x3030303030303030)
	count := 9 - bits.LeadingZeros64(rest)/8 // without trailing zeros

	switch {
	case exponent < -5 || exponent > 8:
		b = append(b, text[0])
		if count > 1 {
			b = append(append(b, '.'), text[1:count]...)
		}
		return strconv.AppendInt(append(b, 'e'), int64(exponent), 10)
	case exponent < 0:
		return append(append(b, "0.0000"[:1-exponent]...), text[:count]...)
	case count <= exponent+1:
		return append(b, text[:exponent+1]...)
	}
	return append(append(append(b, text[:exponent+1]...), '.'), text[exponent+1:count]...)
}

// spreadDigits returns the eight decimal digits of n, one in each byte from the lowest. It divides
// every part of the word at once: in two halves, then four quarters, then eight digits.
func spreadDigits(n uint64) uint64 {
	halves := n/10000 | n%10000<<32
	hundreds := halves * 10486 >> 20 & 0x0000007f0000007f
	quarters := hundreds | (halves-100*hundreds)<<16
	tens := quarters * 103 >> 10 & 0x000f000f000f000f
	return tens | (quarters-10*tens)<<8
}
