package main

import (
	"encoding/binary"
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// Neither avo nor Go's assembler knows the bfloat16 instructions. They pass through register
// allocation under their own names, and encodeBF16 then turns them into bytes.
var bf16Opcodes = map[string]struct{ prefix, opcode byte }{
	"VDPBF16PS":      {2, 0x52},
	"VCVTNEPS2BF16":  {2, 0x72},
	"VCVTNE2PS2BF16": {3, 0x72},
}

// dotPairs adds to each lane of sum the dot product of the pairs in a and b. In memory, a is one pair.
func dotPairs(a, b, sum Op) {
	operands := []Op{a, b, sum}
	Instruction(&ir.Instruction{Opcode: "VDPBF16PS", Operands: operands, Inputs: operands, Outputs: []Op{sum}})
}

// round converts one or two vectors to bfloat16, to nearest even. The first of two fills the upper half.
func round(dst Op, sources ...Op) Op {
	name := []string{"VCVTNEPS2BF16", "VCVTNE2PS2BF16"}[len(sources)-1]
	if len(sources) == 2 {
		sources = []Op{sources[1], sources[0]}
	}
	Instruction(&ir.Instruction{Opcode: name, Operands: append(sources, dst), Inputs: sources, Outputs: []Op{dst}})
	return dst
}

// encodeBF16 writes the 512-bit EVEX form (Intel's manual, volume 2, section 2.7).
func encodeBF16(i *ir.Instruction) error {
	code, ok := bf16Opcodes[i.Opcode]
	if !ok {
		return nil
	}
	number := func(o Op) byte { return byte(o.(Physical).PhysicalIndex()) }
	var second, broadcast, rm byte
	var tail []byte
	dst := number(i.Operands[len(i.Operands)-1])
	if len(i.Operands) == 3 {
		second = number(i.Operands[1])
	}
	if mem, ok := i.Operands[0].(Mem); ok {
		rm, broadcast = number(mem.Base), 1
		tail = binary.LittleEndian.AppendUint32([]byte{0x84 | dst&7<<3, 0x20 | rm&7}, uint32(mem.Disp))
	} else {
		rm = number(i.Operands[0])
		tail = []byte{0xC0 | dst&7<<3 | rm&7}
	}
	bytes := append([]byte{
		0x62,
		^dst>>3&1<<7 | ^rm>>3&3<<5 | ^dst&16 | 2,
		^second&15<<3 | 4 | code.prefix,
		0x40 | broadcast<<4 | ^second>>4&1<<3,
		code.opcode,
	}, tail...)

	var data, operands []string
	for ; len(bytes) >= 4; bytes = bytes[4:] {
		data = append(data, fmt.Sprintf("LONG $0x%08x", binary.LittleEndian.Uint32(bytes)))
	}
	for _, b := range bytes {
		data = append(data, fmt.Sprintf("BYTE $0x%02x", b))
	}
	for _, o := range i.Operands {
		operands = append(operands, o.Asm())
	}
	i.Opcode = fmt.Sprintf("%s // %s %s", strings.Join(data, "; "), i.Opcode, strings.Join(operands, ", "))
	i.Operands = nil
	return nil
}
