// Command netgen writes the assembly for the kernels that package cpu declares in kernels_amd64.go.
// The plain Go twins in kernels.go and product.go say what each one computes.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/pass"
)

func main() {
	ConstraintExpr("amd64")
	for _, m := range []isa{avx2, avx512} {
		m.product("pixels", m.bytes(), 1)
		m.product("sliding", m.bytes(), 3)
		m.product("channels", 4, 1)
		m.block("copy", m.copyLanes)
		m.block("repeat", m.repeatLanes)
		m.apply()
		m.normals()
	}
	bf16.product("pixels", bf16.bytes()/2, 1)
	bf16.product("sliding", bf16.bytes()/2, 3)
	bf16.product("channels", 4, 1)
	bf16.block("narrow", narrowLanes)
	bf16.block("pair", pairLanes)

	pass.Compile = pass.Concat(pass.Compile, pass.InstructionPass(encodeBF16), pass.Func(func(f *ir.File) error {
		f.Includes = append(f.Includes, "go_asm.h")
		return nil
	}))
	Generate()
}
