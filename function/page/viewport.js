// Zoom and pan: which part of the picture the stage shows.

const MOST = 40; // screen pixels to a pixel of the picture

export class Viewport {
  constructor(stage, image) {
    this.stage = stage;
    this.image = image;
    this.scale = 1;
    this.corner = [0, 0];
    this.fitted = true;
    new ResizeObserver(() => (this.fitted ? this.fit() : this.show())).observe(stage);
  }

  // The scale at which the whole picture fits.
  get least() {
    const { width, height } = this.stage.getBoundingClientRect();
    return Math.min(width / (this.image.naturalWidth || 1), height / (this.image.naturalHeight || 1));
  }

  fit() {
    const { width, height } = this.stage.getBoundingClientRect();
    this.scale = this.least;
    this.corner = [(this.image.naturalWidth - width / this.scale) / 2, (this.image.naturalHeight - height / this.scale) / 2];
    this.fitted = true;
    this.show();
  }

  // Zoom by `factor`, and bring what is at the screen's point `from` to `to`.
  move(from, to, factor = 1) {
    const held = this.place(from);
    this.scale = Math.min(Math.max(this.scale * factor, this.least), Math.max(MOST, this.least));
    const now = this.place(to);
    this.corner = this.corner.map((value, axis) => value + held[axis] - now[axis]);
    this.fitted = false;
    this.show();
  }

  // A point of the screen, in the picture's pixels.
  place([x, y]) {
    const { left, top } = this.stage.getBoundingClientRect();
    return [this.corner[0] + (x - left) / this.scale, this.corner[1] + (y - top) / this.scale];
  }

  show() {
    const { width, height } = this.stage.getBoundingClientRect();
    if (!width || !height) return;
    this.stage.setAttribute("viewBox", [...this.corner, width / this.scale, height / this.scale].join(" "));
    this.image.style.transform = `scale(${this.scale}) translate(${-this.corner[0]}px, ${-this.corner[1]}px)`;
    this.image.classList.toggle("close", this.scale > 4);
  }
}
