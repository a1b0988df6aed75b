# Writes model_matrices.csv, with which test_formulas.py holds our coding to that of R 4.6.1: Rscript model_matrices.R
library(splines)
set.seed(1)
rows <- 0:89
cells <- data.frame(
  a = c("p", "q", "r")[rows %% 3 + 1], b = c("u", "v")[rows %/% 3 %% 2 + 1], d = rows %/% 6 %% 2 == 1,
  e = c("p", "q", "r")[rows %/% 12 %% 3 + 1], x = sin(rows^2), y = 2 + cos(rows^3 %% 97)
)
outcome <- sin(rows^2 %% 31)
variables <- c(
  "a", "b", "d", "x", "y", "I(x > 0)", "I(a == 'q')", "I(a != e)", "I((y <= 2))", "log(y)", "scale(x)", "poly(y, 2)",
  "ns(x, 2)", "C(factor(a), contr.sum)", "relevel(factor(e), 'r')"
)
column_of <- c("a", "b", "d", "x", "y", "x", "a", "a", "y", "y", "x", "y", "x", "a", "e")

random_terms <- function(names) {
  if (length(names) == 1) return(names)
  cut <- sample(length(names) - 1, 1)
  paste0("(", random_terms(names[1:cut]), sample(c(" + ", " * ", ":", " / "), 1), random_terms(names[-(1:cut)]), ")")
}

random_formula <- function() {
  picked <- sample(length(variables), 4)
  names <- variables[picked[!duplicated(column_of[picked])]]
  some <- function(most) random_terms(sample(names, sample(min(most, length(names)), 1)))
  paste0(sample(c("", "", "0 + "), 1), some(3), " + ", some(3), if (runif(1) < 0.3) paste0(" - ", names[1]))
}

# Two matrices that span the same model have the same rank, and leave the same residuals of any outcome.
describe <- function(formula) {
  matrix <- model.matrix(as.formula(paste("~", formula)), cells)
  decomposition <- qr(matrix)
  data.frame(formula, columns = ncol(matrix), rank = decomposition$rank, rss = signif(sum(qr.resid(decomposition, outcome)^2), 9))
}
table <- do.call(rbind, lapply(unique(replicate(300, random_formula())), describe))
table$formula <- gsub("factor\\((\\w)\\)", "\\1", table$formula)
write.csv(table[table$columns > 0, ], "model_matrices.csv", row.names = FALSE)
