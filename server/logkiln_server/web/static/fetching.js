// Requests for the parts of a page.

export class Refused extends Error {}

/** The text at an address. A refusal is final; any other failure may pass. */
export async function fetchText(url) {
  const response = await fetch(url).catch(() => {
    throw new Error("the server cannot be reached");
  });
  const text = await response.text();
  if (response.ok) return text;
  if (response.status === 401) throw new Refused("you are signed out; load the page again");
  throw response.status < 500 ? new Refused(text) : new Error("the server is busy or away");
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
