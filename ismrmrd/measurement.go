package ismrmrd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"snapmri/internal/hdf5"
)

// measurement is one group of an ISMRMRD file: a header and its acquisitions.
type measurement struct {
	Scan
	name          string
	data          *hdf5.Dataset
	noise, kspace []*line
}

// openMRD opens the file's one imaging measurement. The others may give it a noise scan.
func (f *File) openMRD() error {
	f.Layout = MRD
	all, err := readMeasurements(f.file)
	if err != nil {
		return err
	}
	var imaging []*measurement
	var names []string
	for _, m := range all {
		if !m.isAdjustment(all) {
			imaging, names = append(imaging, m), append(names, m.name)
		}
	}
	switch len(imaging) {
	case 0:
		return f.openAdjustment(all)
	case 1:
	default:
		return fmt.Errorf("it holds %d scans (%.200s); copy each group to a file of its own with h5copy", len(names), strings.Join(names, ", "))
	}
	m := imaging[0]
	f.XML, f.Header = m.XML, m.Header
	if err := f.openImages(m); err != nil {
		return err
	}
	return f.findNoise(m, all)
}

func readMeasurements(file *hdf5.File) (all []*measurement, err error) {
	names, err := file.Names()
	if err != nil {
		return nil, err
	}
	for _, name := range append(names, "") {
		if !file.Has(name+"/xml") || !file.Has(name+"/data") {
			continue
		}
		m := &measurement{name: name}
		if err := m.setHeader(file, name+"/xml"); err != nil {
			return nil, err
		}
		if m.data, err = file.Dataset(name + "/data"); err != nil {
			return nil, err
		}
		if m.noise, m.kspace, err = readHeads(m.data); err != nil {
			return nil, err
		}
		all = append(all, m)
	}
	if all == nil {
		for _, name := range names {
			if _, err := file.Dataset(name); errors.Is(err, hdf5.ErrExternal) {
				return nil, err
			}
		}
		return nil, ErrNotScan
	}
	if !slices.ContainsFunc(all, func(m *measurement) bool { return m.data.Shape[0] > 0 }) {
		return nil, errors.New("it holds no acquisitions; convert the scan again")
	}
	return all, nil
}

// Siemens calls its adjustments AdjCoilSens, AdjQuietCoilSens and so on. Their lines carry no flag.
var adjustmentProtocol = regexp.MustCompile(`^\s*Adj[A-Z]`)

func (m *measurement) isAdjustment(all []*measurement) bool {
	id := strings.TrimSpace(m.Header.Measurement.ID)
	servesAnother := func(other *measurement) bool {
		return other != m && id != "" && other.Header.NoiseID() == id && m.Header.NoiseID() != id
	}
	makesImage := func(l *line) bool {
		return !l.calibrationOnly() || word(m.Header.encoding(int(l.Encoding)).CalibrationMode) == "embedded"
	}
	return adjustmentProtocol.MatchString(m.Header.Measurement.Protocol) ||
		slices.ContainsFunc(all, servesAnother) || !slices.ContainsFunc(m.kspace, makesImage)
}

// openAdjustment describes a file without images by its first measurement that has a noise scan.
func (f *File) openAdjustment(all []*measurement) (err error) {
	m := all[max(0, slices.IndexFunc(all, func(m *measurement) bool { return m.noise != nil }))]
	f.XML, f.Header, f.Adjustment, f.NoiseSource = m.XML, m.Header, true, ""
	if f.Noise, err = m.readNoise(m.channels(m.noise)); f.Noise != nil {
		f.Coils = f.Noise.Coils
	}
	return err
}

// findNoise takes the noise scan from m itself, or else from the measurement that m names.
func (f *File) findNoise(m *measurement, all []*measurement) (err error) {
	if f.Noise, err = m.readNoise(f.Coils); err != nil {
		return err
	}
	source := "the noise scan in the file"
	for _, other := range all {
		named := m.Header.NoiseID() == strings.TrimSpace(other.Header.Measurement.ID) || m.Header.NoiseID() == ""
		if f.Noise == nil && other != m && named {
			source = fmt.Sprintf("the noise scan in group %.40q", other.name)
			if f.Noise, err = other.readNoise(other.channels(other.noise)); err != nil {
				return err
			}
		}
	}
	if f.Noise == nil {
		return nil
	}
	if err := f.UseNoise(f.Noise, source); err != nil {
		f.Noise = nil
		f.notef("The noise scan in the file was ignored, because its channels are not those of the images.")
	}
	return nil
}

// channels is the number of channels that lines are meant to have: scanners mix in lines from the body
// coil, which has few channels and may have more lines. It is the header's if any line agrees, or else
// the largest that has lines enough for an image.
func (m *measurement) channels(lines []*line) int {
	stated := m.Header.System.Channels.Int()
	if slices.ContainsFunc(lines, func(l *line) bool { return int(l.Channels) == stated }) {
		return stated
	}
	channels := func(l *line) int { return int(l.Channels) }
	most := commonest(lines, channels)
	for _, alike := range groupBy(lines, channels) {
		if len(alike) >= ampleCentre {
			most = max(most, channels(alike[0]))
		}
	}
	return most
}

// commonest returns the value of a property that the most lines have, counting each channel, or zero without lines.
func commonest(lines []*line, property func(*line) int) int {
	votes := map[int]int{0: 0}
	for _, l := range lines {
		votes[property(l)] += int(l.Channels)
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(votes)), func(a, b int) int { return cmp.Compare(votes[a], votes[b]) })
}

// readNoise measures the covariance of the noise lines with that many channels. It returns nil if
// they are too few or all zero.
func (m *measurement) readNoise(coils int) (*NoiseScan, error) {
	const enough = 1 << 14 // samples, for a level within 1%
	if coils > MaxCoils {
		return nil, CheckSize(1, coils, 1, 1)
	}
	var lines []*line
	count := 0
	for _, l := range m.noise {
		if int(l.Channels) == coils && count < enough && (lines == nil || l.Dwell == lines[0].Dwell) {
			lines, count = append(lines, l), count+l.kept()
		}
	}
	if count < max(1, 2*coils) {
		return nil, nil
	}
	sum := make([]complex128, coils*coils)
	err := readSamples(m.data, lines, func(_ int, channels [][]complex64) {
		for i, a := range channels {
			for j, b := range channels[:i+1] {
				sum[i*coils+j] += inner(a, b) / complex(float64(count), 0)
				sum[j*coils+i] = complex(real(sum[i*coils+j]), -imag(sum[i*coils+j]))
			}
		}
	})
	if err != nil || !slices.ContainsFunc(sum, func(v complex128) bool { return v != 0 }) {
		return nil, err
	}
	return &NoiseScan{ID: strings.TrimSpace(m.Header.Measurement.ID), Coils: coils, CoilNames: m.Header.coilNames(coils),
		Covariance: sum, Dwell: lines[0].dwell()}, nil
}

// dwell is the time between two samples in microseconds, or zero when unknown.
func (l *line) dwell() float64 {
	if l.Dwell > 0 && finite(float64(l.Dwell)) {
		return float64(l.Dwell)
	}
	return 0
}
