// Package driver makes NVIDIA's driver optional at run time, and adds the calls that gorgonia/cu lacks.
//
// Package cu links with -lcuda and exits the process if cuInit fails. Here it finds an empty libcuda.a,
// a cuInit that does nothing, and for every other function a jump through a pointer that Load sets.
package driver

// Library is the file that Load opens. Tests point it at a stand-in.
var Library = "libcuda.so.1"
