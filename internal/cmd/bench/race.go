package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"snapmri/device"
	"snapmri/internal/phantom"
	"snapmri/internal/result"
	"snapmri/ismrmrd"
)

// bartRecipe is BART's quick way to one image, given its height and its number: drop the readout's
// oversampling, keep 8 virtual coils, then ESPIRiT and 100 iterations with an L1-wavelet prior.
const bartRecipe = `set -e
bart fft -u -i 1 kspace$2 long$2
bart resize -c 0 $1 long$2 short$2
bart fft -u 1 short$2 cropped$2
bart cc -p 8 cropped$2 virtual$2
bart ecalib -m 1 virtual$2 maps$2
bart pics -S -e -i 100 -R W:3:0:0.003 virtual$2 maps$2 image$2`

// bartScale brings the samples to a size that BART's thresholds expect.
const bartScale = 1e6

// race runs snapmri and BART from file to file on the same cores, and compares their images with the truth.
func (b *bench) race(s scene) error {
	if s.folded {
		return errors.New("a folded scene has no file; choose another")
	}
	mask, err := s.measured()
	if err != nil {
		return err
	}
	o := s.phantom(b.flags.Int("slices"))
	if err := o.Write(b.flags.Context, b.path(s.file())); err != nil {
		return err
	}
	var truths [][]float32
	for i := range o.Slices {
		full := o.Slice(i)
		if err := writeCFL(b.path(fmt.Sprint("kspace", i)), full.Undersample(mask)); err != nil {
			return err
		}
		truths = append(truths, full.RootSumOfSquares())
	}

	start := time.Now()
	err = run(exec.Command(b.flags.String("snapmri"), "recon", b.path(s.file()), "--out", b.path("race"), "--overwrite",
		"--accel", fmt.Sprint(s.accel), "--mask", s.mask, "--model", b.flags.String("model"), "--device", b.flags.String("device")))
	if err != nil {
		return err
	}
	ours, start := time.Since(start).Seconds()/float64(o.Slices), time.Now()
	if err := b.runBART(o); err != nil {
		return err
	}
	theirs := time.Since(start).Seconds() / float64(o.Slices)

	gain, err := b.worstGain(s, truths)
	if err != nil {
		return err
	}
	fmt.Printf("Race, %v: snapmri %.3f s a slice, BART %.3f s; PSNR over BART's in the worst slice: %+.2f dB\n", s, ours, theirs, gain)
	return errors.Join(b.record("race-"+s.name, "snapmri", ours), b.record("race-"+s.name, "BART", theirs))
}

// runBART gives each core one slice at a time, which is faster than BART's own threads.
func (b *bench) runBART(o phantom.Options) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range o.Slices {
		c := exec.Command("sh", "-c", bartRecipe, "sh", strconv.Itoa(o.Height), strconv.Itoa(i))
		c.Dir, c.Env = b.path(""), append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
		group.Go(func() error { return run(c) })
	}
	return group.Wait()
}

func run(c *exec.Cmd) error {
	if output, err := c.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", c.Path, err, output)
	}
	return nil
}

// worstGain returns the least that our error lies below BART's in any slice, in dB, within the head.
func (b *bench) worstGain(s scene, truths [][]float32) (float64, error) {
	r, err := result.Open(b.flags.Context, b.path("race/"+s.file()))
	if err != nil {
		return 0, err
	}
	worst := math.Inf(1)
	for i, truth := range truths {
		ours, _, err := r.Pixels(i)
		if err != nil {
			return 0, err
		}
		theirs := make([]complex64, len(truth))
		if err := readCFL(b.path(fmt.Sprint("image", i)), theirs); err != nil {
			return 0, err
		}
		var ourError, theirError float64
		threshold := 0.1 * slices.Max(truth)
		for j, v := range truth {
			if v > threshold {
				ourError += math.Pow(float64(ours[j]-v), 2)
				theirError += math.Pow(cmplx.Abs(complex128(theirs[j%s.width*s.height+j/s.width]))/bartScale-float64(v), 2)
			}
		}
		worst = min(worst, 10*math.Log10(theirError/ourError))
	}
	return worst, nil
}

// writeCFL stores k-space as BART does, with the readout varying fastest.
func writeCFL(stem string, s *ismrmrd.Slice) error {
	samples := make([]complex64, len(s.KSpace))
	for i, z := range s.KSpace {
		coil, row, col := i/(s.Rows*s.Cols), i/s.Cols%s.Rows, i%s.Cols
		samples[(coil*s.Cols+col)*s.Rows+row] = bartScale * z
	}
	return errors.Join(
		os.WriteFile(stem+".hdr", fmt.Appendf(nil, "# Dimensions\n%d %d 1 %d\n", s.Rows, s.Cols, s.Coils), 0o666),
		create(stem+".cfl", os.O_TRUNC, func(f *os.File) error { return binary.Write(f, binary.LittleEndian, device.Floats(samples)) }))
}

func readCFL(stem string, dst []complex64) error {
	data, err := os.ReadFile(stem + ".cfl")
	if err == nil {
		_, err = binary.Decode(data, binary.LittleEndian, device.Floats(dst))
	}
	return err
}
