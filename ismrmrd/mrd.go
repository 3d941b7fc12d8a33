package ismrmrd

func (f *File) openMRD() error { return ErrNotScan }
