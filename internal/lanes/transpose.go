package lanes

import "unsafe"

// Load gives each lane a row of src: dst[i][l] = src[l*stride+i]. Lanes from rows on become zero.
func (k *Kernels) Load(dst []Vector, src []complex64, stride, rows int) {
	done := wholeTiles(dst, src, stride, rows)
	k.tiles(flat(dst), src, Width, stride, Width*Width, Width, done/Width)
	clear(dst[done:])
	for l := range rows {
		for i := done; i < len(dst); i++ {
			dst[i][l] = src[l*stride+i]
		}
	}
}

// Store is the reverse of Load.
func (k *Kernels) Store(dst []complex64, src []Vector, stride, rows int) {
	done := wholeTiles(src, dst, stride, rows)
	k.tiles(dst, flat(src), stride, Width, Width, Width*Width, done/Width)
	for l := range rows {
		for i := done; i < len(src); i++ {
			dst[l*stride+i] = src[i][l]
		}
	}
}

// wholeTiles returns how many of the vectors lie in full squares.
func wholeTiles(vectors []Vector, matrix []complex64, stride, rows int) int {
	if rows < Width {
		return 0
	}
	_ = matrix[:(Width-1)*stride+len(vectors)]
	return len(vectors) / Width * Width
}

// tiles transposes count squares of Width rows. Rows are dstRow and srcRow apart, and squares dstStep and srcStep.
func tiles(dst, src []complex64, dstRow, srcRow, dstStep, srcStep, count int) {
	for t := range count {
		for y := range Width {
			for x, z := range src[t*srcStep+y*srcRow:][:Width] {
				dst[t*dstStep+x*dstRow+y] = z
			}
		}
	}
}

func flat(v []Vector) []complex64 {
	return unsafe.Slice((*complex64)(unsafe.Pointer(unsafe.SliceData(v))), len(v)*Width)
}

// LoadColumns gives each lane a column of src: dst[i][l] = src[i*stride+l]. Lanes from columns on become zero.
func LoadColumns(dst []Vector, src []complex64, stride, columns int) {
	for i := range dst {
		if columns == Width {
			v := Vector(src[i*stride:]) // by way of a variable, the copy is inlined
			dst[i] = v
		} else {
			dst[i] = Vector{}
			copy(dst[i][:columns], src[i*stride:])
		}
	}
}

// StoreColumns is the reverse of LoadColumns.
func StoreColumns(dst []complex64, src []Vector, stride, columns int) {
	for i, v := range src {
		if columns == Width {
			*(*Vector)(dst[i*stride:]) = v
		} else {
			copy(dst[i*stride:], src[i][:columns])
		}
	}
}
