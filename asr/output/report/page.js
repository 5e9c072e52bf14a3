"use strict";
// Web Audio starts and stops on the sample, which an <audio> element does not.
const MARGIN = 0.05; // seconds either side of a word
const CONTEXT = 1;
const panel = document.querySelector("aside");
const details = document.getElementById("details");
let audio, decoded, playing, chosen;

function stop() {
  playing?.source?.stop();
  playing?.item.classList.remove("playing");
  playing?.item.querySelectorAll(".sounding").forEach((word) => word.classList.remove("sounding"));
  playing = null;
}

// Only the last clip is kept as samples, which take 75 times the room.
function samplesOf(item) {
  if (decoded?.item !== item) {
    const bytes = Uint8Array.from(atob(item.dataset.opus), (letter) => letter.charCodeAt(0));
    decoded = { item, buffer: audio.decodeAudioData(bytes.buffer) };
  }
  return decoded.buffer;
}

// Times count from the start of the utterance, and the item's clip begins at its `start`.
async function play(item, start = 0, end = Infinity) {
  stop();
  if (!item.dataset.opus) return;
  audio ??= new AudioContext();
  const own = (playing = { item });
  const buffer = await samplesOf(item).catch(() => null);
  if (playing !== own) return;
  if (!buffer) {
    stop();
    return alert("This browser cannot play Ogg Opus audio.");
  }
  const origin = Number(item.dataset.start);
  const from = Math.max(start - origin, 0);
  own.source = new AudioBufferSourceNode(audio, { buffer });
  own.source.connect(audio.destination);
  own.source.onended = () => playing === own && stop();
  own.source.start(0, from, Math.max(Math.min(end - origin, buffer.duration) - from, 0));
  item.classList.add("playing");
  follow(own, origin + from - audio.currentTime);
}

function follow(own, shift) {
  if (playing !== own) return;
  const now = audio.currentTime + shift;
  for (const word of own.item.querySelectorAll("button.word")) {
    word.classList.toggle("sounding", word.dataset.start <= now && now < word.dataset.end);
  }
  requestAnimationFrame(() => follow(own, shift));
}

function playWord(word, margin) {
  play(word.closest("li"), Number(word.dataset.start) - margin, Number(word.dataset.end) + margin);
}

function choose(word) {
  chosen?.classList.remove("chosen");
  chosen = word;
  panel.hidden = !word;
  if (!word) return;
  word.classList.add("chosen");
  details.replaceChildren(word.querySelector("template").content.cloneNode(true));
  document.getElementById("context").disabled = !word.closest("li").dataset.opus;
  word.style.scrollMarginBottom = `${panel.offsetHeight + 16}px`;
  word.scrollIntoView({ block: "nearest" });
}

function dismiss() {
  stop();
  if (panel.contains(document.activeElement)) chosen?.focus();
  choose(null);
}

// The first button in one of `nodes` before or after the current one.
function move(nodes, current, step) {
  for (let index = nodes.indexOf(current) + step; nodes[index]; index += step) {
    const node = nodes[index];
    const button = node.matches("button") ? node : node.querySelector("button:enabled");
    if (!button) continue;
    button.focus();
    return choose(button.matches(".word") ? button : null);
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches(".word")) {
    choose(button);
    playWord(button, MARGIN);
  } else if (button?.matches(".play")) {
    const item = button.closest("li");
    playing?.item === item ? stop() : play(item);
  } else if (button?.id === "context") playWord(chosen, CONTEXT);
  else if (button?.id === "close") dismiss();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") return dismiss();
  const item = event.target.closest("li");
  const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!item || !(across || down) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (across) move([...item.querySelectorAll("button:enabled")], event.target, across);
  else move([...item.parentNode.children], item, down);
});
