# What R knows of each test in src/tests. `window_nodes` is the exhaustive search's limit.
test_table <- rbind(
  fisher_z = list(label = "Fisher's z", statistic = "z", window_nodes = 30, chooses_tau = "fisher_z"),
  hsic = list("HSIC", "HSIC", 18, "hsic"),
  g2 = list("G-squared", "G2", 18, "g2"),
  custom = list("Custom", "-log10 p", 15, "fisher_z"),
  exact_hsic = list("Exact HSIC", "H", 12, "hsic"),
  f = list("F", "F", NA, NA),
  transfer_entropy = list("Transfer entropy", "G", NA, NA),
  oracle = list("d-separation", "connected", 24, NA)
)
internal_tests <- c("custom", "exact_hsic", "f", "transfer_entropy", "oracle")

test_name <- function(test) {
  if (is.function(test)) "custom" else check_choice(test, setdiff(rownames(test_table), internal_tests))
}

# The core calls the result with one matrix: x, y, then the conditions.
checked_user_test <- function(test) {
  force(test)
  function(columns) {
    p <- test(columns[, 1], columns[, 2], if (ncol(columns) > 2) columns[, -(1:2), drop = FALSE])
    if (inherits(p, "htest")) p <- p$p.value
    is_valid <- is.atomic(p) && length(p) == 1 && (is.na(p) || is.numeric(p) && p >= 0 && p <= 1)
    if (!is_valid) abort_argument("test(x, y, z)", "one p-value between 0 and 1, or NA", p)
    as.double(p)
  }
}
