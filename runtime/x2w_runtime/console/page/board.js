// Draws what the headset shows onto one canvas: the state, the cameras, and the controls.

import { MENU } from "./controllers.js";
import { BUTTON_NAMES, capital, figure, outcome, spaced, standing, timer } from "./wording.js";

const [WIDTH, HEIGHT, GAP] = [1280, 900, 12];
const [CAMERAS_TOP, CAMERAS_HEIGHT, FOOT] = [132, 540, 790];
const STICK_HINTS = { base: "drive, turn and rise", body: "lean, twist and look" };

export class Board {
  #pen;
  #theme = getComputedStyle(document.documentElement);

  constructor(canvas) {
    this.#pen = Object.assign(canvas, { width: WIDTH, height: HEIGHT }).getContext("2d");
  }

  draw(link, pictures, controllers, input) {
    const [{ kind, title, cause, advice }, view] = [standing(link), link.state?.view];
    this.#box(0, 0, WIDTH, HEIGHT, "page", 0);
    this.#box(0, 0, WIDTH, CAMERAS_TOP - GAP, kind);
    this.#text(title, 24, 56, 48, "page", 760);
    const episode = view?.episodes.at(-1);
    const marks = episode ? [`Episode ${episode.number}`, outcome(episode.success), episode.fate] : [];
    this.#text(marks.filter(Boolean).join(" · "), WIDTH - 24, 52, 26, "page", 460, "right");
    this.#text([cause, advice].filter(Boolean).join(" · "), 24, 100, 28, "page");
    this.#cameras(link.controls?.cameras ?? [], (camera) => view && pictures.live(camera));
    if (view) {
      const { number, count, prompt, notes } = view.subtask;
      const health = `${timer(view.subtask)} · round trip ${figure(view.round_trip_ms, " ms")}`;
      this.#text(`${number} of ${count}: ${prompt}`, 12, 720, 36, "text", 820);
      this.#text(health, WIDTH - 12, 720, 26, "faint", 420, "right");
      const alerts = [...view.problems, view.limit && `Limited by ${view.limit}`].filter(Boolean).join(" · ");
      this.#text(alerts || notes, 12, 764, 26, alerts ? "hold" : "faint");
    }
    this.#box(0, FOOT, WIDTH, HEIGHT - FOOT, "card");
    if (controllers.isMenuOpen) this.#menu(controllers.choice);
    else this.#hints(link, controllers.mode, input);
  }

  #cameras(names, picture) {
    const [mainWidth, rest] = [names.length > 1 ? 860 : WIDTH, names.length - 1];
    names.forEach((name, camera) => {
      const share = (CAMERAS_HEIGHT + GAP) / rest;
      const [x, y, width, height] = camera
        ? [mainWidth + GAP, CAMERAS_TOP + (camera - 1) * share, WIDTH - mainWidth - GAP, share - GAP]
        : [0, CAMERAS_TOP, mainWidth, CAMERAS_HEIGHT];
      const bitmap = picture(camera);
      this.#box(x, y, width, height, "card");
      if (bitmap) {
        const scale = Math.min(width / bitmap.width, height / bitmap.height);
        const [wide, high] = [bitmap.width * scale, bitmap.height * scale];
        this.#pen.drawImage(bitmap, x + (width - wide) / 2, y + (height - high) / 2, wide, high);
      } else this.#text("No live picture", x + width / 2, y + height / 2, 28, "faint", width, "center");
      this.#box(x + 8, y + 8, 160, 34, "page");
      this.#text(spaced(name), x + 88, y + 33, 22, "text", 148, "center");
    });
  }

  #hints(link, mode, { away, clutched = {} }) {
    const held = Object.keys(clutched).map(spaced).join(" and ");
    const hands = held ? `Moving ${held}` : "Squeeze to move a hand";
    const absence = away !== "outside" && link.controls?.absences[away];
    const sticks = `Sticks: ${STICK_HINTS[mode]} (click to change)`;
    const buttons = `A  Take over      X  ${link.isDriving ? "Release" : "Go"}      B  Stop      Hold Y  More`;
    this.#text(buttons, WIDTH / 2, FOOT + 46, 32, "text", WIDTH, "center");
    const second = absence ? capital(absence) : `${hands} · Trigger grips · ${sticks}`;
    this.#text(second, WIDTH / 2, FOOT + 88, 25, absence ? "stop" : "faint", WIDTH, "center");
  }

  #menu(choice) {
    const width = (WIDTH - GAP) / MENU.length;
    MENU.forEach((name, at) => {
      const [x, isChosen] = [GAP + at * width, at === choice];
      this.#box(x, FOOT + 10, width - GAP, 54, isChosen ? "operator" : "button");
      this.#text(BUTTON_NAMES[name], x + (width - GAP) / 2, FOOT + 46, 25, isChosen ? "page" : "text", width, "center");
    });
    this.#text("The right stick chooses, and A presses", WIDTH / 2, FOOT + 96, 23, "faint", WIDTH, "center");
  }

  #box(x, y, width, height, colour, radius = 12) {
    this.#pen.fillStyle = this.#theme.getPropertyValue(`--${colour}`);
    this.#pen.beginPath();
    this.#pen.roundRect(x, y, width, height, radius);
    this.#pen.fill();
  }

  #text(text, x, y, size, colour, room = WIDTH - 2 * x, textAlign = "left") {
    const fillStyle = this.#theme.getPropertyValue(`--${colour}`);
    Object.assign(this.#pen, { font: `600 ${size}px system-ui, sans-serif`, fillStyle, textAlign });
    // A text may be narrowed by a fifth to fit, and is cut beyond that.
    const fitting = Math.floor((text.length * 1.25 * room) / (this.#pen.measureText(text).width || 1));
    this.#pen.fillText(fitting < text.length ? `${text.slice(0, fitting)}…` : text, x, y, room);
  }
}
