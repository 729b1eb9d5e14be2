evidence:
  key: this.site
  state:
    path: models.db
