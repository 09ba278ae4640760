// WebXR's axes are x right, y up and z back. The base's are x forward, y left and z up. A quaternion is [x, y, z, w].

export const vector = ({ x, y, z }) => [x, y, z];
export const quaternion = ({ x, y, z, w }) => [x, y, z, w];
export const inverse = ([x, y, z, w]) => [-x, -y, -z, w];
export const aboutUp = (angle) => [0, Math.sin(angle / 2), 0, Math.cos(angle / 2)];
export const unit = (values) => values.map((value) => value / Math.hypot(...values));

export function product([ax, ay, az, aw], [bx, by, bz, bw]) {
  return [
    aw * bx + ax * bw + ay * bz - az * by,
    aw * by - ax * bz + ay * bw + az * bx,
    aw * bz + ax * by - ay * bx + az * bw,
    aw * bw - ax * bx - ay * by - az * bz,
  ];
}

export const rotate = (rotation, point) => product(product(rotation, [...point, 0]), inverse(rotation)).slice(0, 3);

// In radians to the left. It is taken from the line of the ears, which stays level when the operator looks down.
export function heading(orientation) {
  const [x, , z] = rotate(quaternion(orientation), [1, 0, 0]);
  return Math.atan2(-z, x);
}

// A direction in the room, as the base's axes give it for an operator who faces along `facing`.
export function toBase(direction, facing) {
  const [right, up, back] = rotate(aboutUp(-facing), direction);
  return [-back, -right, up];
}
