// Animates the character in face.svg.

import { expression, MOUTHS, POSES, REST, strengthOf, USUAL_INTENSITY } from "./expressions.js";

const EYE = { x: 54, y: 214, rx: 19, ry: 23 };
const MOUTH_Y = 250;
const BLINK_MS = 170;
const GLIDE_MS = 500;
// The models often run on the same processor as the page, so a resting face is drawn seldom.
const FRAME_MS = { lively: 28, resting: 110 };
// Closer together at the ends, where an outline turns fastest.
const ACROSS = Array.from({ length: 33 }, (_, i) => -Math.cos((Math.PI * i) / 32));

const mix = (from, to, share) => from + (to - from) * share;
const short = (value) => Math.round(value * 10) / 10;

/** A closed path from a function that gives [x, top, bottom] for each place from -1 to 1. */
function outline(edges) {
  const columns = ACROSS.map((u) => edges(u, Math.sqrt(Math.max(0, 1 - u * u))).map(short));
  const top = columns.map(([x, y]) => `${x} ${y}`);
  const bottom = columns.map(([x, , y]) => `${x} ${y}`).reverse();
  return `M${[...top, ...bottom].join("L")}Z`;
}

function eyePath(now, side, shut) {
  const [rx, ry] = [EYE.rx * now.eye, EYE.ry * now.eye];
  return outline((u, bulge) => {
    const lid = ry * (-1.05 + 2 * now.lid - 0.5 * now.slant * u * side + 0.12 * u * u * Math.min(1, now.lid * 4));
    const cheek = ry * (1 - 2 * now.cheek + 0.25 * u * u);
    const top = Math.min(Math.max(-ry * bulge, lid), ry * bulge);
    const bottom = Math.max(Math.min(ry * bulge, cheek), top);
    const arc = 3 + now.arc * (7 - 15 * (1 - u * u));
    return [u * rx, mix(top, arc, shut), mix(bottom, arc, shut)];
  });
}

function mouthPath({ width, smile, open, round, cat, wobble, skew }) {
  return outline((u, bulge) => {
    const whiskers = 4.5 * cat * (Math.abs(Math.sin(Math.PI * u)) - 0.6);
    const line = smile * (0.6 - u * u) + 2.4 * wobble * Math.cos(u * 3 * Math.PI) - 7 * skew * u;
    const lip = line + whiskers - open * 0.32 * round * bulge;
    return [u * width + skew * 6, lip, Math.max(lip, line + mix(whiskers, 0, Math.min(1, open / 6)) + open * (1 - 0.32 * round) * bulge)];
  });
}

export class Face {
  emotion = "neutral";
  intensity = USUAL_INTENSITY;
  /** One of POSES, shown in place of the emotion. */
  pose = null;
  #svg;
  #parts;
  #expression = REST;
  #now = { ...REST };
  #lips = { share: 0, width: 15, open: 0, round: 0 };
  #look = { x: 0, y: 0 };
  #time = 0;
  #blinkAt = 1500;
  #livelyUntil = 0;
  #calm = matchMedia("(prefers-reduced-motion: reduce)");

  /** Puts the drawing in `holder`. Until then the face takes emotions, and draws nothing. */
  async load(holder) {
    const response = await fetch(new URL("face.svg", import.meta.url));
    if (!response.ok) throw new Error(`face.svg answered ${response.status}`);
    const svg = new DOMParser().parseFromString(await response.text(), "image/svg+xml").documentElement;
    this.#parts = Object.fromEntries([...svg.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
    this.#svg = holder.appendChild(svg);
  }

  get strength() {
    return strengthOf(this.intensity);
  }

  /** Glides to an emotion, shown the more strongly the nearer `intensity` is to 1. */
  feel(emotion, intensity = USUAL_INTENSITY) {
    [this.emotion, this.intensity] = [emotion, intensity];
    this.#expression = expression(emotion, this.strength);
    this.#livelyUntil = this.#time + GLIDE_MS;
  }

  /** Turns the eyes toward a point of the window. */
  lookAt(x, y) {
    if (!this.#svg) return;
    const box = this.#svg.getBoundingClientRect();
    this.#livelyUntil = this.#time + GLIDE_MS;
    this.#look = { x: Math.tanh((x - box.x) / box.width - 0.5), y: Math.tanh((y - box.y) / box.height - 0.5) };
  }

  /** Draws one frame. `mouth` is a shape of `timing`, or null when nothing is being said. */
  draw(time, mouth) {
    if (!this.#svg) return;
    const calm = this.#calm.matches;
    const look = this.pose ?? this.emotion;
    const changed = this.#svg.dataset.look !== look;
    if (changed) this.#svg.dataset.look = look;
    if (changed || mouth) this.#livelyUntil = time + GLIDE_MS;
    const lively = time < this.#livelyUntil || time > this.#blinkAt || this.#now.wag > 0.5;
    const elapsed = Math.max(0, time - this.#time);
    if (!changed && elapsed < FRAME_MS[lively ? "lively" : "resting"]) return;
    const toward = (ms) => 1 - Math.exp(-Math.min(elapsed, 50) / ms);
    this.#time = time;

    const target = { ...REST, ...(POSES[this.pose] ?? this.#expression) };
    if (!calm && !target.gazeX && !target.gazeY) [target.gazeX, target.gazeY] = [this.#look.x, this.#look.y];
    for (const key in target) this.#now[key] = mix(this.#now[key], target[key], calm ? 1 : toward(95));

    const [width, height, round] = MOUTHS[mouth?.shape] ?? MOUTHS.mm;
    const lips = { width, round, open: height * (mouth?.open ?? 0) ** 0.7 };
    for (const key in lips) this.#lips[key] = mix(this.#lips[key], lips[key], toward(32));
    this.#lips.share = mix(this.#lips.share, mouth ? 1 : 0, toward(mouth ? 40 : 140));

    if (time > this.#blinkAt + BLINK_MS) this.#blinkAt = time + (Math.random() < 0.15 ? 120 : 1800 + Math.random() * 3600);
    const blink = calm || time < this.#blinkAt ? 0 : Math.sin((Math.PI * (time - this.#blinkAt)) / BLINK_MS) ** 0.6;

    for (const ornament of this.#svg.getAnimations({ subtree: true })) ornament.currentTime = time;
    this.#drawBody(calm ? () => 0 : (periodMs) => Math.sin((2 * Math.PI * time) / periodMs));
    this.#drawEyes(blink || 0);
    this.#drawMouth();
  }

  #drawBody(swing) {
    const now = this.#now;
    const hop = -7 * now.bounce * Math.abs(swing(900));
    const nod = this.#calm.matches ? 0 : this.#lips.open * this.#lips.share * -0.09;
    this.#move("all", 0, hop);
    this.#move("head", now.gazeX * 3, now.drop + swing(3800) * 2 + nod, now.tilt + swing(6100), 200, 290);
    this.#move("features", now.gazeX * 6, now.gazeY * 5);
    this.#move("earL", 0, 0, -now.earL - swing(3800) * 1.5, 128, 150);
    this.#move("earR", 0, 0, -now.earR - swing(3800) * 1.5, 128, 150);
    this.#move("tail", 0, 0, 16 - 24 * Math.min(1, now.wag * 2) + swing(2900) * 3 + 9 * now.wag ** 2 * swing(620), 250, 366);
    const pawLX = now.pawLX + now.wave * swing(700) * 6;
    this.#move("pawL", pawLX, now.pawLY, (pawLX - 160) * 0.7 + now.wave * swing(700) * 14);
    this.#move("pawR", now.pawRX, now.pawRY, (now.pawRX - 240) * 0.7);
    const arms = `M156 322L${short(pawLX)} ${short(now.pawLY)}M244 322L${short(now.pawRX)} ${short(now.pawRY)}`;
    this.#set("arms", "d", arms);
    this.#set("armsEdge", "d", arms);
    this.#set("blush", "opacity", now.blush.toFixed(2));
  }

  #drawEyes(blink) {
    const now = this.#now;
    for (const [name, side] of [["L", -1], ["R", 1]]) {
      const shut = Math.max(now[`shut${name}`], blink);
      const path = eyePath(now, side, shut);
      this.#move(`eye${name}`, 200 + side * EYE.x, EYE.y);
      this.#set(`lids${name}`, "d", path);
      this.#set(`clip${name}`, "d", path);
      const [x, y] = [now.gazeX * 4, now.gazeY * 3 + now.lid * 17].map(short);
      this.#set(`shine${name}`, "transform", `translate(${x} ${y}) scale(${(now.shine * (1 - now.stars)).toFixed(2)})`);
      this.#set(`star${name}`, "transform", `scale(${now.stars.toFixed(2)})`);
      this.#move(`brow${name}`, 200 + side * (EYE.x - 2), EYE.y - 39 - now[`brow${name}`], -side * now[`knit${name}`]);
    }
  }

  #drawMouth() {
    const shape = { ...this.#now };
    const { share, width, open, round } = this.#lips;
    shape.width = mix(shape.width, mix(width, shape.width, 0.25), share);
    shape.open = mix(shape.open, open, share);
    shape.round = mix(shape.round, round, share);
    for (const key of ["smile", "cat", "wobble"]) shape[key] *= 1 - share * Math.max(0.3, round * 0.9);
    const path = mouthPath(shape);
    this.#move("mouth", 200, MOUTH_Y);
    this.#set("lips", "d", path);
    this.#set("inside", "d", path);
    this.#set("clipMouth", "d", path);
    this.#move("tongue", 0, Math.max(shape.open * (1 - 0.32 * shape.round), 8) + shape.smile * 0.6);
  }

  #move(part, x, y, angle = 0, aroundX = 0, aroundY = 0) {
    this.#set(part, "transform", `translate(${short(x)} ${short(y)}) rotate(${short(angle)} ${aroundX} ${aroundY})`);
  }

  #set(part, name, value) {
    if (this.#parts[part].getAttribute(name) !== value) this.#parts[part].setAttribute(name, value);
  }
}
