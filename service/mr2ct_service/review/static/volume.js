// The worker's preview (its layout is in preview.py), and the drawing of one slice of it.
const HU_OFFSET = 1024;
const UNCERTAINTY_SHOWN_HU = [100, 500];

export class Volume {
  constructor(buffer) {
    const bytes = new Uint8Array(buffer);
    const start = bytes.indexOf(10) + 1;
    Object.assign(this, JSON.parse(new TextDecoder().decode(bytes.subarray(0, start))));
    const [columns, rows] = this.size;
    const plane = (number) => bytes.subarray(start + number * columns * rows);
    [this.mr, this.spread, this.high, this.low] = [0, 1, 2, 3].map(plane);
    this.strides = [1, columns, 4 * columns * rows];
  }

  offset(voxel) {
    return voxel.reduce((sum, index, axis) => sum + index * this.strides[axis], 0);
  }

  hu(offset) {
    return this.high[offset] * 256 + this.low[offset] - HU_OFFSET;
  }

  uncertaintyHu(offset) {
    return this.spread[offset] * this.uncertainty_step_hu;
  }

  positionMm(axis, index) {
    return this.origin_mm[axis] + index * this.spacing_mm[axis];
  }

  /** The head is at the top: z runs up the screen, while x and y run right and down. */
  rowToIndex(axis, row) {
    return axis === 2 ? this.size[2] - 1 - row : row;
  }

  slice({ across, down, through }, index, { level, width, ctShare, uncertainty }) {
    const image = new ImageData(this.size[across], this.size[down]);
    const [faint, strong] = UNCERTAINTY_SHOWN_HU;
    const clamp = (share) => Math.min(Math.max(share, 0), 1);
    for (let row = 0, pixel = 0; row < image.height; row++) {
      let offset = index * this.strides[through] + this.rowToIndex(down, row) * this.strides[down];
      for (let column = 0; column < image.width; column++, offset += this.strides[across]) {
        const ct = 255 * clamp((this.hu(offset) - level) / width + 0.5);
        const grey = ctShare * ct + (1 - ctShare) * this.mr[offset];
        const tint = uncertainty ? 0.85 * clamp((this.uncertaintyHu(offset) - faint) / (strong - faint)) : 0;
        image.data[pixel++] = grey + tint * (255 - grey);
        image.data[pixel++] = grey + tint * (90 - grey);
        image.data[pixel++] = grey - tint * grey;
        image.data[pixel++] = 255;
      }
    }
    return image;
  }
}
