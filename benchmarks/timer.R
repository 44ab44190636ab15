# Rscript timer.R DATA.csv CODE SETUP: prints the least time that CODE takes on the data frame d, and its value.
arguments <- commandArgs(trailingOnly = TRUE)
code <- parse(text = arguments[2])
for (package in c("gamlss", "mgcv", "pscl")) {
  used <- c(gamlss = "gamlss\\(", mgcv = "gam\\(", pscl = "zeroinfl\\(|hurdle\\(")[[package]]
  if (grepl(used, arguments[2])) suppressMessages(library(package, character.only = TRUE))
}
d <- read.csv(arguments[1], stringsAsFactors = TRUE)
invisible(eval(parse(text = arguments[3])))
times <- c()
while (length(times) < 5 && sum(times) < 2) {
  start <- Sys.time()
  answer <- tryCatch(suppressWarnings(eval(code)), error = function(error) NA)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
if (is.function(answer)) answer <- answer()
cat("\n", jsonlite::toJSON(list(seconds = min(times), answer = answer), auto_unbox = TRUE, digits = NA, na = "null"), "\n", sep = "")
