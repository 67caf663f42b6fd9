"""How closely a judge's scores follow reviewers' labels, as frames, words, figures and a page."""
