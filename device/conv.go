package device

// Kind is the geometry of a convolution. Pixels outside the image are zero.
type Kind int32

// In each formula, tap t has the weights w[t*in+i][o].
const (
	Point Kind = iota // out[y][x] = in[y][x] w₀
	Same              // out[y][x] = Σ in[y+j-1][x+k-1] w₃ⱼ₊ₖ for j, k < 3
	Down              // out[y][x] = Σ in[2y+j][2x+k] w₂ⱼ₊ₖ for j, k < 2; sizes halve, rounding up
	Up                // out[2y+j][2x+k] = in[y][x] w₂ⱼ₊ₖ; sizes double, less one where the result's is odd
)

// Taps returns the number of weights per pair of channels.
func (k Kind) Taps() int { return [...]int{1, 9, 4, 4}[k] }

// Adjoint returns the geometry of the transposed convolution.
func (k Kind) Adjoint() Kind { return [...]Kind{Point, Same, Up, Down}[k] }

// Weights returns the shape of the weights: a matrix whose last row is the bias.
func (k Kind) Weights(in, out int) Shape { return Shape{1, 1, k.Taps()*in + 1, out} }

// Filter is a set of weights in a device's own layout. Free Packed when done with it.
type Filter struct {
	Kind    Kind
	In, Out int
	Packed  Tensor
}

// Conv is a convolution with the steps around it that are worth fusing:
//
//	dst = Add + [Mask > 0] Gate (bias + Filter * max(x, 0))
//
// Any number of channels works; multiples of 16 are the fast case. A device may round x and the
// weights to bfloat16, but it sums in float32.
type Conv struct {
	Filter Filter
	ReLU   bool   // whether x passes through max(x, 0)
	NoBias bool   // whether to leave out the bias
	Gate   Tensor // optional, (N, 1, 1, out); broadcasts along N
	Mask   Tensor // optional, shaped like dst
	Add    Tensor // optional, shaped like dst; broadcasts along N and may be dst itself
}
