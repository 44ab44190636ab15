# Writes gamlss_dist.json: R's links, densities, tails and quantiles at the values in examples.py.
# From the repository's root:
#   PYTHONPATH=tests/distributions python -c "import examples, json; print(json.dumps(examples.EXAMPLES))" |
#     Rscript tests/distributions/reference/gamlss_dist.R
suppressMessages(library(gamlss.dist))
examples <- jsonlite::fromJSON(file("stdin"), simplifyVector = FALSE)
p <- c(0.013, 0.21, 0.52, 0.83, 0.987)

describe <- function(name) {
  family <- get(name)()
  links <- sapply(names(family$parameters), function(each) family[[paste0(each, ".link")]])
  cases <- lapply(examples[[name]], function(values) {
    arguments <- setNames(values, sub("trials", "bd", names(values)))
    # One value at a time, because some families reuse the first row's P(Y = 0).
    each <- function(verb, x) sapply(x, function(one) do.call(paste0(verb, name), c(one, arguments)))
    y <- each("q", p)
    list(values = values, p = p, y = y, density = each("d", y), cdf = each("p", y))
  })
  list(links = as.list(links), cases = cases)
}

lines <- sapply(names(examples), function(name) {
  sprintf('"%s": %s', name, jsonlite::toJSON(describe(name), auto_unbox = TRUE, digits = I(15)))
})
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "tests/distributions/reference/gamlss_dist.json")
