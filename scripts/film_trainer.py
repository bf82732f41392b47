"""Make the README's animation: one press of Train, from random weights to a proof.

Each frame is the real widget, held still after an entry in its log, so the film says
nothing about speed.
"""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from browsing import chromium
from tictac.display import explore

FILM = Path(__file__).parents[1] / "book/_static/trainer.gif"
MOST_BYTES = 1_000_000

# With its clock stopped, the trainer sets a timer to rest after each entry in its log.
# This wakes it, and waits for its next rest or its end. It returns whether it rests.
GO_ON = """() => new Promise((done) => {
  const [clock, timer] = [performance.now, setTimeout];
  const finish = (wake) => {
    [performance.now, globalThis.setTimeout, globalThis.wake] = [clock, timer, wake];
    watcher.disconnect();
    done(Boolean(wake));
  };
  const watcher = new MutationObserver(() => {
    if (!document.querySelector('[data-state="busy"]')) finish(null);
  });
  watcher.observe(document.body, { attributeFilter: ["data-state"], subtree: true });
  globalThis.now = (globalThis.now ?? performance.now()) + 1000;
  [performance.now, globalThis.setTimeout] = [() => now, finish];
  if (globalThis.wake) wake();
  else document.querySelector(".tt-primary").click();
})"""


def main() -> None:
    frames = []
    with chromium() as show:
        window = {"width": 760, "height": 800}
        page = show(explore.trainer().html(), viewport=window)
        page.locator('[data-state="beatable"]').wait_for()
        box = page.locator(".tictac-trainer").bounding_box()

        def film() -> None:
            picture = io.BytesIO(page.screenshot(clip=box))
            frames.append(Image.open(picture).convert("RGB"))

        film()
        while page.evaluate(GO_ON):
            film()
        film()
    # All the frames share one palette, so that what stays the same is stored once.
    width, height = frames[0].size
    strip = Image.fromarray(np.concatenate(frames)).quantize(255)
    tops = range(0, strip.height, height)
    first, *rest = (strip.crop((0, top, width, top + height)) for top in tops)
    times = [1200, *[120] * (len(rest) - 1), 3500]
    first.save(FILM, save_all=True, append_images=rest, duration=times, loop=0)
    if (size := FILM.stat().st_size) > MOST_BYTES:
        raise SystemExit(f"{FILM.name} has {size:,} bytes, over {MOST_BYTES:,}")
    print(f"{FILM.name}: {len(frames)} frames, {size:,} bytes")


if __name__ == "__main__":
    main()
