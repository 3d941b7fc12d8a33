package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"snapmri/internal/batch"
	"snapmri/internal/reader"
	"snapmri/ismrmrd"
)

// unpairedNote marks a scan, and its result, whose noise scan was not found.
const unpairedNote = "The noise scan that it names is not among the inputs, so the noise level is estimated from the data."

// Scans opens the inputs of a batch, each with its noise scan.
type Scans struct {
	// given is the noise scan for every input, or nil, and givenName that of its file.
	given     *ismrmrd.NoiseScan
	givenName string

	mu       sync.Mutex
	byFolder map[string]*shelf
	all      shelf
}

// NewScans pairs scans with noise scans among inputs, which are those of all shards. With a
// noiseFile, every scan takes that one instead.
func NewScans(ctx context.Context, inputs []batch.Input, noiseFile string) (*Scans, error) {
	s := &Scans{byFolder: map[string]*shelf{}}
	if noiseFile != "" {
		scan, err := reader.Describe(ctx, noiseFile)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", noiseFile, err)
		}
		if scan.Noise == nil {
			return nil, fmt.Errorf("%s: it holds no noise scan; give --noise the file that the converter wrote for the noise measurement", noiseFile)
		}
		s.given, s.givenName = scan.Noise, filepath.Base(noiseFile)
	}
	// Noise files are small, so a search in this order seldom opens a large file.
	bySize := func(a, b batch.Input) int { return cmp.Compare(a.Size, b.Size) }
	for _, in := range slices.SortedStableFunc(slices.Values(inputs), bySize) {
		folder := filepath.Dir(in.Path)
		if s.byFolder[folder] == nil {
			s.byFolder[folder] = &shelf{}
		}
		s.byFolder[folder].unread = append(s.byFolder[folder].unread, in.Path)
		s.all.unread = append(s.all.unread, in.Path)
	}
	return s, nil
}

// Open opens an input. If it names a noise scan that it does not hold, that comes from the file
// with the same measurement ID: in its own folder if possible, else anywhere in the batch.
func (s *Scans) Open(ctx context.Context, in batch.Input) (*reader.File, error) {
	f, err := reader.Open(ctx, in.Path)
	if err != nil || f.Adjustment {
		return f, err
	}
	if s.given != nil {
		err = useNoise(ctx, f, s.given, s.givenName)
	} else if id := f.Header.NoiseID(); id != "" && f.Noise == nil {
		err = s.pair(ctx, f, id, filepath.Dir(in.Path))
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func (s *Scans) pair(ctx context.Context, f *reader.File, id, folder string) error {
	s.mu.Lock()
	path := s.byFolder[folder].find(ctx, id)
	if path == "" {
		path = s.all.find(ctx, id)
	}
	s.mu.Unlock()
	if path == "" {
		f.Notes = append(f.Notes, unpairedNote)
		return ctx.Err()
	}
	noise, err := reader.Describe(ctx, path)
	if err == nil {
		err = useNoise(ctx, f, noise.Noise, filepath.Base(path))
	}
	if err != nil {
		f.Notes = append(f.Notes, fmt.Sprintf("The noise level is estimated from the data, because %s cannot be used: %v.", filepath.Base(path), err))
	}
	return ctx.Err()
}

func useNoise(ctx context.Context, f *reader.File, noise *ismrmrd.NoiseScan, name string) error {
	source := "the noise scan in " + name
	err := f.UseNoise(ctx, noise, source)
	if err == nil {
		f.Notes = append(f.Notes, "The noise comes from "+source+".")
	}
	return err
}

// shelf is a list of files that is read only as far as a search needs, and only once.
type shelf struct {
	unread []string
	// noise gives the first file that holds a noise scan, by its measurement ID.
	noise map[string]string
}

func (s *shelf) find(ctx context.Context, id string) (path string) {
	if s.noise == nil {
		s.noise = map[string]string{}
	}
	for ; s.noise[id] == "" && len(s.unread) > 0 && ctx.Err() == nil; s.unread = s.unread[1:] {
		// A file that cannot be read is reported when its own turn comes.
		if scan, err := reader.Describe(ctx, s.unread[0]); err == nil && scan.Noise != nil && s.noise[scan.Noise.ID] == "" {
			s.noise[scan.Noise.ID] = s.unread[0]
		}
	}
	return s.noise[id]
}
