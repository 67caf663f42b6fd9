// Modules run only once the page has loaded. A form that is sent sooner waits for forms.js, or else the browser would
// post it unconfirmed and show the reply's JSON.

function sendWhenLoaded(event) {
  const { target: form, submitter } = event;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  event.stopPropagation();
  addEventListener("DOMContentLoaded", () => form.requestSubmit(submitter));
}

addEventListener("submit", sendWhenLoaded, true);
addEventListener("DOMContentLoaded", () => removeEventListener("submit", sendWhenLoaded, true));
