// Each expression is a set of numbers, so that the face can glide from any one to any other.

/** Lengths are in the drawing's units (it is 400 wide), angles in degrees, the rest from 0 to 1. */
export const REST = {
  tilt: 0, drop: 0, bounce: 0, wag: 0.25, blush: 0.45,
  earL: 0, earR: 0,
  // `lid` lowers the upper lid, `slant` tips it toward the nose, and `cheek` lifts the lower one.
  eye: 1, lid: 0, slant: 0, cheek: 0, shine: 1, stars: 0, gazeX: 0, gazeY: 0,
  // A shut eye is an arc: 1 arches up, -1 hangs down.
  shutL: 0, shutR: 0, arc: -0.5,
  browL: 0, browR: 0, knitL: 0, knitR: 0,
  width: 15, smile: 2, open: 0, round: 0, cat: 1, wobble: 0, skew: 0,
  pawLX: 160, pawLY: 352, pawRX: 240, pawRY: 352, wave: 0,
};

const paws = (pawLX, pawLY, pawRX = 400 - pawLX, pawRY = pawLY) => ({ pawLX, pawLY, pawRX, pawRY });
const ears = (earL, earR = earL) => ({ earL, earR });
const brows = (raise, knit) => ({ browL: raise, browR: raise, knitL: knit, knitR: knit });
const shut = (arc) => ({ shutL: 1, shutR: 1, arc });

const EXPRESSIONS = {
  neutral: {},
  happy: {
    ...shut(1), ...brows(7, -6), ...ears(-4), ...paws(118, 334),
    width: 23, smile: 8, open: 21, cat: 0, blush: 0.85, tilt: -4, bounce: 0.35, wag: 0.8,
  },
  sad: {
    ...brows(1, -24), ...ears(52), ...paws(180, 360),
    lid: 0.24, slant: -0.75, shine: 1.3, gazeY: 0.5, width: 15, smile: -9, cat: 0, blush: 0.2, drop: 10, wag: 0,
  },
  excited: {
    ...brows(13, -8), ...ears(-11), ...paws(98, 304),
    eye: 1.16, stars: 1, width: 26, smile: 8, open: 30, cat: 0, blush: 1, drop: -6, bounce: 1, wag: 1,
  },
  angry: {
    ...brows(-11, 27), ...ears(24), ...paws(138, 340),
    lid: 0.32, slant: 1, shine: 0.65, width: 15, smile: -9, open: 5, cat: 0, blush: 0.95, drop: 4, wag: 0.1,
  },
  surprised: {
    ...brows(19, -7), ...ears(-15), ...paws(128, 296),
    eye: 1.24, shine: 0.7, width: 12, smile: 0, open: 27, round: 1, cat: 0, blush: 0.3, drop: -9, wag: 0,
  },
  thoughtful: {
    ...ears(10, -5), ...paws(160, 352, 228, 298),
    browL: 0, browR: 11, knitL: 9, knitR: -8, lid: 0.2, gazeX: 1, gazeY: -1,
    width: 9, smile: -1, cat: 0, skew: -0.4, blush: 0.3, tilt: 6, wag: 0.15,
  },
  encouraging: {
    ...brows(4, 12), ...ears(-8), ...paws(160, 350, 298, 302),
    shutR: 1, arc: 0.9, eye: 1.05, width: 22, smile: 8, open: 14, cat: 0, skew: 0.35, blush: 0.7, tilt: -6, bounce: 0.4, wag: 0.7,
  },
  confused: {
    ...ears(42, -9), ...paws(124, 300, 240, 352),
    browL: -3, browR: 16, knitL: 15, knitR: -15, eye: 0.92, shine: 0.75, gazeX: -0.5,
    width: 16, smile: -1, cat: 0, wobble: 0.7, skew: 0.6, blush: 0.3, tilt: -11, wag: 0.1,
  },
  worried: {
    ...brows(9, -27), ...ears(27), ...paws(181, 312),
    eye: 1.08, lid: 0.06, slant: -0.55, shine: 1.15, width: 20, smile: -5, cat: 0, wobble: 0.8, blush: 0.2, drop: 3, wag: 0.05,
  },
  satisfied: {
    ...shut(-0.8), ...brows(6, -4), ...ears(8), ...paws(178, 346),
    width: 21, smile: 7, cat: 1.3, blush: 0.9, tilt: 4, drop: -5, wag: 0.45,
  },
  friendly: {
    ...brows(8, -5), ...ears(-6, 3), ...paws(100, 314, 240, 352),
    cheek: 0.1, width: 19, smile: 7, open: 12, cat: 0.9, blush: 0.65, tilt: 6, wave: 1, wag: 0.65,
  },
  sorry: {
    ...shut(-0.55), ...brows(0, -25), ...ears(64), ...paws(187, 322),
    width: 10, smile: -4, cat: 0, wobble: 0.3, blush: 0.7, gazeY: 1, drop: 17, tilt: -3, wag: 0,
  },
  gentle: {
    ...brows(3, -13), ...ears(15), ...paws(176, 334, 218, 328),
    lid: 0.13, slant: -0.5, shine: 1.1, width: 17, smile: 8, cat: 0, blush: 0.85, tilt: 8, wag: 0.3,
  },
};

/** That of a plain tag, at which the expressions above are drawn. */
export const USUAL_INTENSITY = 0.7;
// These are drawn as far as they go: a paw would leave its arm, and an eye cannot be more than shut.
const AT_THEIR_LIMIT = /^(paw|gaze|cat|round|stars|wave|wag|blush)/;
const EYES_SHUT_FROM = 0.8;

/** How far to go from rest toward an expression. Even the faintest emotion shows. */
export const strengthOf = (intensity) => 1 + intensity - USUAL_INTENSITY;

export function expression(emotion, strength) {
  const { shutL = 0, shutR = 0, arc = REST.arc, ...drawn } = EXPRESSIONS[emotion] ?? {};
  const blend = ([key, value]) => [key, REST[key] + (value - REST[key]) * (AT_THEIR_LIMIT.test(key) ? Math.min(1, strength) : strength)];
  // Half-shut eyes would look sleepy, so a faint emotion only narrows them: from below in a smile.
  const narrowed = shutL ? { [arc > 0 ? "cheek" : "lid"]: 0.25 * strength } : {};
  return { ...Object.fromEntries(Object.entries(drawn).map(blend)), ...(strength < EYES_SHUT_FROM ? narrowed : { shutL, shutR, arc }) };
}

/** What the face does while no emotion is called for. */
export const POSES = {
  hearing: { ...brows(8, -4), ...ears(-13), eye: 1.08, tilt: 7, width: 12, wag: 0.4 },
  thinking: { ...ears(6, -6), browR: 7, gazeX: -0.9, gazeY: -0.9, width: 10, cat: 0.5, tilt: -4 },
  petted: { ...shut(1), ...brows(4, -12), ...ears(34), ...paws(178, 322), width: 19, smile: 7, cat: 1.3, blush: 1, tilt: 8, drop: 6, wag: 1 },
  asleep: { ...shut(-0.6), ...brows(-3, -4), ...ears(30), width: 6, open: 7, round: 1, cat: 0, drop: 13, tilt: 7, wag: 0 },
};

/** For each shape of `timing`: half the width, the height when fully open, and how round it is. */
export const MOUTHS = {
  mm: [14, 0, 0], aa: [19, 30, 0.4], ee: [23, 15, 0], ih: [19, 19, 0.15], oh: [14, 28, 0.9], ou: [9, 18, 1],
};
