"""Print the figures that metrics_test.go expects, from scikit-image and SciPy."""

import numpy as np
from scipy import ndimage, stats
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

z, y, x = np.mgrid[:3, :61, :48]
grain = ((x * 7919 + y * 104729 + z * 31) ** 2 % 1009) / 1009
radius = np.hypot(x - 22, y - 31)
truth = ((z + 1) * ((radius > 9) & (radius < 17 + z)) * (1 + 0.3 * np.sin(x / 2)) + 0.02 * grain).astype(np.float32)
image = (0.97 * truth + 0.2 * (grain - 0.5) * (1 + y / 20)).astype(np.float32)
truth, image = (a[:, 6:54].astype(np.float64) for a in (truth, image))

peak, miss = truth.max(), (image - truth) ** 2
bright = [ndimage.gaussian_filter(t, 2) > 0.1 * np.percentile(t, 99) for t in truth]
inside = np.array([ndimage.binary_fill_holes(ndimage.binary_closing(b, iterations=3)) for b in bright])
means, maps = zip(*(structural_similarity(t, i, data_range=peak, full=True) for t, i in zip(truth, image)))
print("psnr", peak_signal_noise_ratio(truth, image, data_range=peak))
print("ssim", np.mean(means))
print("nmse", miss.sum() / (truth ** 2).sum())
print("psnr_anatomy", 10 * np.log10(peak ** 2 / miss[inside].mean()))
print("ssim_anatomy", np.array(maps)[:, 3:-3, 3:-3][inside[:, 3:-3, 3:-3]].mean())
print("nmse_anatomy", miss[inside].sum() / (truth ** 2)[inside].sum())
print("anatomy", inside.sum((1, 2)))
print("spearman", stats.spearmanr([3, 1, 4, 1, 5, 9, 2, 6, 5], [2, 7, 1, 8, 2, 8, 1, 8, 3])[0])
