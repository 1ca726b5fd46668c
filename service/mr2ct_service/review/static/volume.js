// The worker's preview (its layout is in preview.py), and the drawing of one slice of it.
const HU_OFFSET = 1024;
const AIR_HU = -1000;
const REGION_TINT = 0.22;
const UNCERTAINTY_SHOWN_HU = [100, 500];

export class Volume {
  constructor(buffer) {
    const bytes = new Uint8Array(buffer);
    const start = bytes.indexOf(10) + 1;
    Object.assign(this, JSON.parse(new TextDecoder().decode(bytes.subarray(0, start))));
    const [columns, rows, slices] = this.size;
    const planes = this.structures ? 5 : 4;
    if (bytes.length !== start + planes * columns * rows * slices) throw new Error("The slices were cut short.");
    const plane = (number) => bytes.subarray(start + number * columns * rows);
    [this.mr, this.spread, this.high, this.low, this.bits] = [0, 1, 2, 3, 4].map(plane);
    this.strides = [1, columns, planes * columns * rows];
    if (this.structures) return;
    this.structures = [{ name: "BODY", colour: [0, 200, 90] }]; // release 0.1.0 stored none, but air outside the body
    this.bits = this.low.map((_, offset) => this.hu(offset) > AIR_HU);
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

  slice({ across, down, through }, index, { level, width, ctShare, uncertainty, outlined }) {
    const image = new ImageData(this.size[across], this.size[down]);
    const [faint, strong] = UNCERTAINTY_SHOWN_HU;
    const steps = [across, down].flatMap((axis) => [this.strides[axis], -this.strides[axis]]);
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
        const atBorder = !row || !column || row === image.height - 1 || column === image.width - 1;
        if (this.bits[offset]) this.#paintStructures(image.data, pixel - 4, offset, atBorder ? null : steps, outlined);
      }
    }
    return image;
  }

  /** Each structure's edge is drawn in its colour. All but the body, which comes first, are also tinted inside. */
  #paintStructures(data, pixel, offset, steps, outlined) {
    const inside = steps?.reduce((bits, step) => bits & this.bits[offset + step], 255) ?? 0;
    this.structures.forEach(({ colour }, number) => {
      if (!outlined[number] || !(this.bits[offset] & (1 << number))) return;
      const share = inside & (1 << number) ? number && REGION_TINT : 1;
      if (share) colour.forEach((value, channel) => (data[pixel + channel] += share * (value - data[pixel + channel])));
    });
  }
}
