// Hangs a canvas in the room, in front of the operator. It stays put until they turn well away from it.

import { heading, vector } from "./geometry.js";

const [DISTANCE_M, WIDTH_M] = [1.5, 1.9];
const FOLLOW_BEYOND = 1.0; // radians
const VERTEX = `
  attribute vec2 corner;
  uniform mat4 projection, view;
  uniform vec3 centre, across, up;
  varying vec2 place;
  void main() {
    place = vec2(0.5 + corner.x, 0.5 - corner.y);
    gl_Position = projection * view * vec4(centre + corner.x * across + corner.y * up, 1.0);
  }`;
const FRAGMENT = `
  precision highp float;
  uniform sampler2D board;
  varying vec2 place;
  void main() { gl_FragColor = texture2D(board, place); }`;

export class Screen {
  gl = document.createElement("canvas").getContext("webgl", { xrCompatible: true, alpha: false, antialias: false });
  #program;
  #canvas;
  #facing = null;

  constructor(canvas) {
    const { gl } = this;
    if (!gl) throw new Error("this browser has no WebGL");
    [this.#canvas, this.#program] = [canvas, gl.createProgram()];
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    gl.bindAttribLocation(this.#program, 0, "corner");
    gl.linkProgram(this.#program);
    gl.useProgram(this.#program);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([-0.5, -0.5, 0.5, -0.5, -0.5, 0.5, 0.5, 0.5]), gl.STATIC_DRAW);
    gl.enableVertexAttribArray(0);
    gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    // WebGL 1 takes a texture of any size only with these settings.
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    for (const wrap of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, wrap, gl.CLAMP_TO_EDGE);
    gl.clearColor(0.02, 0.025, 0.035, 1);
  }

  recentre() {
    this.#facing = null;
  }

  upload() {
    const { gl } = this;
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, this.#canvas);
  }

  draw(layer, head) {
    const { gl } = this;
    this.#follow(head.transform);
    gl.bindFramebuffer(gl.FRAMEBUFFER, layer.framebuffer);
    gl.clear(gl.COLOR_BUFFER_BIT);
    for (const eye of head.views) {
      const { x, y, width, height } = layer.getViewport(eye);
      gl.viewport(x, y, width, height);
      gl.uniformMatrix4fv(this.#uniform("projection"), false, eye.projectionMatrix);
      gl.uniformMatrix4fv(this.#uniform("view"), false, eye.transform.inverse.matrix);
      gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);
    }
  }

  #follow({ position, orientation }) {
    const facing = heading(orientation);
    if (this.#facing !== null && Math.cos(facing - this.#facing) > Math.cos(FOLLOW_BEYOND)) return;
    this.#facing = facing;
    const [[x, y, z], sine, cosine] = [vector(position), Math.sin(facing), Math.cos(facing)];
    this.gl.uniform3f(this.#uniform("centre"), x - DISTANCE_M * sine, y, z - DISTANCE_M * cosine);
    this.gl.uniform3f(this.#uniform("across"), WIDTH_M * cosine, 0, -WIDTH_M * sine);
    this.gl.uniform3f(this.#uniform("up"), 0, (WIDTH_M * this.#canvas.height) / this.#canvas.width, 0);
  }

  #uniform(name) {
    return this.gl.getUniformLocation(this.#program, name);
  }
}
