//go:build cuda

package cuda

import "snapmri/device"

type packArgs struct{}

func (d *gpu) flushPacks() {}

func (d *gpu) Map(dst device.Tensor, f device.Func, a, b device.Tensor) { panic("not written yet") }
func (d *gpu) Sum(dst, src device.Tensor)                               { panic("not written yet") }
func (d *gpu) Join(dst device.Tensor, parts []device.Tensor)            { panic("not written yet") }
func (d *gpu) Pick(dst, src device.Tensor, from int)                    { panic("not written yet") }
func (d *gpu) Blur(dst, src device.Tensor, radius int)                  { panic("not written yet") }
func (d *gpu) MatMul(dst, a, b device.Tensor, transposeA bool)          { panic("not written yet") }
func (d *gpu) Pack(kind device.Kind, weights device.Tensor, adjoint bool) device.Filter {
	panic("not written yet")
}
func (d *gpu) Conv(dst, x device.Tensor, c device.Conv) { panic("not written yet") }
func (d *gpu) ConvGradient(dst, x, dy device.Tensor, kind device.Kind, relu bool) {
	panic("not written yet")
}
