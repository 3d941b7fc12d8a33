// A batch of acquisitions as encoding.go lays it out.
#pragma once
#include "fourier.cuh"

// A pixel of an image tensor, whose views are aligned to single floats only.
struct Pixel {
  float x, y, z, w;
};

// One row of one acquisition.
struct Row {
  int scan, y, sets, coils, lines;
  int firstMap;  // its maps follow by set, then coil
};

struct Encoding {
  const Row* rows;
  const float2* maps;  // each has pitch values, which are zero from width on
  int scans, height, width, pitch;
  int images;  // of this launch, which has a block for each row and each of the copies
  int copies;  // the most images that one acquisition has
};

// What a block works on. There is nothing to do if image is past the last one.
struct Task : Row {
  int image;
  size_t imageRow;
  const float2* maps;

  DEVICE Task(const Encoding& e) : Row(e.rows[blockIdx.x / e.copies]) {
    image = scan + blockIdx.x % e.copies * e.scans;
    imageRow = (size_t)image * e.height + y;
    maps = e.maps + (size_t)firstMap * e.pitch;
  }
};
