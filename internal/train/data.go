package train

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"snapmri/internal/batch"
	"snapmri/internal/nifti"
	"snapmri/internal/reader"
	"snapmri/internal/sim"
	"snapmri/ismrmrd"
)

// Item is one image to learn from.
type Item struct {
	// Patient groups the items that must fall on one side of the validation split.
	Patient string
	// Cols is the number of columns of the item's k-space, or 0 if it can be simulated with any.
	Cols int
	// Slice returns the fully sampled k-space. It is called concurrently.
	Slice func(ctx context.Context, random *rand.Rand, cols int) (*ismrmrd.Slice, error)
}

// Data is a training set.
type Data struct {
	Items []Item
	// Files lists the files that the items come from, and Fingerprints their digests.
	Files, Fingerprints []string
	// Scans holds the digests of the k-space files alone.
	Scans []string
}

func isNIfTI(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".nii")
}

// find lists the named files, and the NIfTI and HDF5 files under the named folders.
func find(paths []string) ([]string, error) {
	inputs, err := batch.Find(paths, "")
	if err != nil {
		return nil, err
	}
	var files []string
	for _, in := range inputs {
		if in.Err != nil {
			return nil, fmt.Errorf("%s: %w", in.Path, in.Err)
		}
		files = append(files, filepath.Clean(in.Path))
	}
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			continue
		}
		err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && isNIfTI(name) && !strings.HasPrefix(entry.Name(), ".") {
				files = append(files, filepath.Join(root, name))
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// Load reads NIfTI volumes, which it keeps in memory, and describes fully sampled k-space files.
func Load(ctx context.Context, paths []string, threads int) (*Data, error) {
	files, err := find(paths)
	if err != nil {
		return nil, err
	}
	data := &Data{Files: files, Fingerprints: make([]string, len(files))}
	items := make([][]Item, len(files))
	var group errgroup.Group
	group.SetLimit(threads)
	for i, path := range files {
		group.Go(func() (err error) {
			load := loadScan
			if isNIfTI(path) {
				load = loadVolume
			}
			if items[i], err = load(ctx, path); err == nil {
				data.Fingerprints[i], err = batch.Fingerprint(ctx, path)
			}
			if err != nil && !strings.Contains(err.Error(), path) {
				return fmt.Errorf("%s: %w", path, err)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, path := range files {
		if !isNIfTI(path) {
			data.Scans = append(data.Scans, data.Fingerprints[i])
		}
	}
	if data.Items = slices.Concat(items...); len(data.Items) == 0 {
		return nil, errors.New("found no image to train on; give fully sampled k-space files or NIfTI volumes")
	}
	return data, nil
}

// bidsSubject finds the subject in a path that follows the Brain Imaging Data Structure.
var bidsSubject = regexp.MustCompile(`(?:^|/)(sub-[[:alnum:]]+)[/_]`)

func loadVolume(_ context.Context, path string) ([]Item, error) {
	v, err := nifti.Read(path)
	if err != nil {
		return nil, err
	}
	patient := path
	if match := bidsSubject.FindStringSubmatch(filepath.ToSlash(path)); match != nil {
		patient = match[1]
	}
	return simulated(patient, v.Size[1], v.Size[0], v.Voxels), nil
}

// simulated returns an item for each image of a stack that shows enough anatomy.
func simulated(patient string, rows, cols int, stack []float32) (items []Item) {
	for pixels := range slices.Chunk(stack, rows*cols) {
		if anatomy := sim.NewAnatomy(rows, cols, pixels); anatomy != nil {
			items = append(items, Item{Patient: patient, Slice: func(_ context.Context, random *rand.Rand, cols int) (*ismrmrd.Slice, error) {
				return anatomy.Scan(random, cols), nil
			}})
		}
	}
	return items
}

func loadScan(ctx context.Context, path string) (items []Item, err error) {
	read := func(ctx context.Context, image int) (*ismrmrd.Slice, error) {
		f, err := reader.Open(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		s, err := f.Slice(ctx, image)
		if err == nil && s.Accel() > 1 {
			err = fmt.Errorf("it is undersampled by x%.1f; training needs fully sampled scans", s.Accel())
		}
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return s, nil
	}
	scan, err := reader.Describe(ctx, path)
	if err != nil || scan.Adjustment {
		return nil, err
	}
	first, err := read(ctx, 0)
	if err != nil {
		return nil, err
	}
	for image := range scan.Images {
		items = append(items, Item{
			Patient: cmp.Or(scan.PatientID, scan.Header.Subject.ID, path), Cols: first.Cols,
			Slice: func(ctx context.Context, _ *rand.Rand, _ int) (*ismrmrd.Slice, error) { return read(ctx, image) },
		})
	}
	return items, nil
}

// split holds out whole patients, up to a twentieth of the items but at least one patient.
// The choice does not depend on the seed, so a model that is trained further is not judged on what it has seen.
func split(items []Item) (training, validation []Item, err error) {
	count := map[string]int{}
	for _, item := range items {
		count[item.Patient]++
	}
	if len(count) < 2 {
		return nil, nil, errors.New("the data hold one patient or file; give at least two, so that one can be left out for validation")
	}
	rank := func(patient string) string {
		return fmt.Sprintf("%x%s", sha256.Sum256([]byte(filepath.Base(patient))), patient)
	}
	patients := slices.SortedFunc(maps.Keys(count), func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	held, room := map[string]bool{}, max(len(items)/20, slices.Min(slices.Collect(maps.Values(count))))
	for _, patient := range patients {
		if count[patient] <= room {
			held[patient], room = true, room-count[patient]
		}
	}
	for _, item := range items {
		if held[item.Patient] {
			validation = append(validation, item)
		} else {
			training = append(training, item)
		}
	}
	return training, validation, nil
}
