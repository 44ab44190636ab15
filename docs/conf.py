"""Settings for the manual's site: ``sphinx-build -W docs site``."""

project = "gamlss-py"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = "gamlss-py"
html_show_copyright = False
myst_heading_anchors = 3

autodoc_default_options = {
    "members": True,
    "imported-members": True,
    "inherited-members": "BaseException, BaseEstimator, RegressorMixin, _MetadataRequester, tuple",
    "exclude-members": "set_score_request",
}
autodoc_typehints = "none"
napoleon_use_ivar = True
