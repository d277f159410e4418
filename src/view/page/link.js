// The connection to the executor, which is made again whenever it breaks.

/** The server speaks at least every two seconds. After this much silence, the link is dead. */
const SILENCE_MS = 10_000;
const RETRY_MS = 1000;

async function stayConnected(onUpdate, onTrouble) {
  for (;;) {
    const hangUp = new AbortController();
    let watchdog;
    const heard = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => hangUp.abort(), SILENCE_MS);
    };
    let trouble = "Reconnecting";
    try {
      heard();
      const response = await fetch("updates", { signal: hangUp.signal });
      if (response.ok) await readLines(response.body, heard, (line) => onUpdate(JSON.parse(line)));
      else trouble = `Waiting: ${await response.text()}`;
    } catch (error) {
      console.info(error);
    }
    clearTimeout(watchdog);
    hangUp.abort();
    onTrouble(trouble);
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

async function readLines(body, onPiece, onLine) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    onPiece();
    const lines = piece.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    lines.forEach(onLine);
  }
}
