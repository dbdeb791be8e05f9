# Rscript peers.R PACKAGE FUNCTION ARGUMENTS... prints the median seconds, then the answer.
# Each function reads its inputs and returns the job to be timed.
words <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(words[1], character.only = TRUE))

read_items <- function(path) read.csv(path, colClasses = c(item = "character"))

plink_forms <- function(new, old) {
  forms <- list(read_items(old), read_items(new))
  common <- intersect(forms[[1]]$item, forms[[2]]$item)
  model <- sub("3pl", "drm", forms[[1]]$model[1])
  values <- lapply(forms, function(form) as.matrix(form[grep("^[abcd][0-9]*$", names(form))]))
  width <- ncol(values[[1]])
  categories <- switch(model, drm = 2, grm = width, nrm = width / 2, mcm = (width + 1) / 3)
  list(
    D = if (is.null(forms[[1]]$scaling)) 1 else forms[[1]]$scaling[1],
    pars = as.irt.pars(
      values,
      common = sapply(forms, function(form) match(common, form$item)),
      cat = lapply(forms, function(form) rep(categories, nrow(form))),
      poly.mod = lapply(forms, function(form) as.poly.mod(nrow(form), model, seq_len(nrow(form))))
    )
  )
}

plink_link <- function(new, old, method) {
  forms <- plink_forms(new, old)
  code <- c(haebara = "HB", `stocking-lord` = "SL", `mean-sigma` = "MS")[[method]]
  function() unlist(link.con(plink(forms$pars, method = code, D = forms$D, startvals = c(1, 0))))
}

equateirt_forms <- function(new, old) {
  read_form <- function(path) {
    form <- read_items(path)
    names <- intersect(c("c", "b", "a"), names(form))
    coef <- as.matrix(form[names])
    rownames(coef) <- form$item
    covariance <- sub("csv$", "covariance.csv", path)
    labels <- as.vector(outer(form$item, names, paste, sep = ":"))
    var <- if (file.exists(covariance)) {
      as.matrix(read.csv(covariance, row.names = 1, check.names = FALSE))[labels, labels]
    }
    list(coef = coef, var = var, D = form$scaling[1])
  }
  forms <- lapply(c(old, new), read_form)
  var <- if (!is.null(forms[[1]]$var)) lapply(forms, `[[`, "var")
  coef <- lapply(forms, `[[`, "coef")
  mods <- modIRT(coef = coef, var = var, ltparam = FALSE, lparam = FALSE, display = FALSE)
  list(D = forms[[1]]$D, mods = mods)
}

equateirt_link <- function(new, old, method) {
  forms <- equateirt_forms(new, old)
  name <- c(haebara = "Haebara", `stocking-lord` = "Stocking-Lord", `mean-sigma` = "mean-sigma")
  function() {
    found <- direc(forms$mods, c(2, 1), method = name[[method]], D = forms$D, quadrature = FALSE)
    c(found$A, found$B)
  }
}

equateirt_errors <- function(new, old, kind) {
  forms <- equateirt_forms(new, old)
  found <- direc(forms$mods, c(1, 2), method = "Haebara", D = forms$D)
  scores <- seq_len(nrow(read_items(new)) - 1)
  function() {
    table <- score(found, method = kind, D = forms$D, scores = if (kind == "TSE") scores)
    table$StdErr[if (kind == "TSE") TRUE else scores + 1]
  }
}

mirt_calibration <- function(responses, model) {
  data <- read.csv(responses)
  type <- c(`2pl` = "2PL", `3pl` = "3PL", grm = "graded", nrm = "nominal")[[model]]
  function() extract.mirt(mirt(data, 1, type, SE = TRUE, verbose = FALSE), "logLik")
}

equate_scores <- function(new, old, type, method, top, anchor_top) {
  columns <- if (method == "none") 1 else 1:2
  scales <- list(0:as.integer(top), 0:as.integer(anchor_top))[columns]
  tables <- lapply(c(new, old), function(path) freqtab(read.csv(path)[columns], scales = scales))
  weight <- if (method %in% c("none", "chained")) list() else list(ws = 1)
  arguments <- c(tables, type = type, method = method, verbose = FALSE, weight)
  function() do.call(equate, arguments)
}

job <- do.call(words[2], as.list(words[-(1:2)]))
times <- c()
while (length(times) < (if (sum(times) > 2) 1 else 3) || sum(times) < 0.5) {
  start <- as.numeric(Sys.time())
  answer <- job()
  times <- c(times, as.numeric(Sys.time()) - start)
}
cat("\n", format(c(median(times), answer), digits = 12), "\n")
