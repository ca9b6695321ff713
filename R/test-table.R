# What R needs to know of each test: no other code lists them.
#   symbols       what as_series() takes as categories
#   window_nodes  the exhaustive search's limit; `cells` and `rows` limit any search
#   short_lags    the lags that it searches by default
#   chooses_tau   the test that chooses its lags, if it is too slow for all those
#   thresholded   the test that takes a threshold in its place
#   on_lines      the test that it is, where sources act by lines alone
describe_test <- function(label, statistic, is_public = FALSE, symbols = FALSE, window_nodes = NA, cells = Inf,
                          rows = Inf, short_lags = 10, chooses_tau = NA, thresholded = NA, on_lines = NA) {
  mget(names(formals(describe_test)))
}

test_table <- rbind(
  auto = describe_test("Mixed-model", "z", TRUE, "any", thresholded = "fisher_z", on_lines = "fisher_z"),
  fisher_z = describe_test("Fisher's z", "z", TRUE, window_nodes = 30, thresholded = "fisher_z"),
  hsic = describe_test(
    "HSIC", "HSIC", TRUE, "any",
    window_nodes = 18, cells = 1e8, short_lags = 5, thresholded = "exact_hsic"
  ),
  g2 = describe_test("G-squared", "G2", TRUE, TRUE, window_nodes = 18),
  custom = describe_test("Custom", "-log10 p", window_nodes = 15, chooses_tau = "fisher_z"),
  # A test takes time cubic in the rows: several seconds on this many.
  exact_hsic = describe_test("Exact HSIC", "H", window_nodes = 12, rows = 2000, chooses_tau = "hsic"),
  f = describe_test("F", "F"),
  transfer_entropy = describe_test("Transfer entropy", "G"),
  oracle = describe_test("d-separation", "connected", window_nodes = 24)
)

tests_with <- function(property) rownames(test_table)[vapply(test_table[, property], isTRUE, NA)]

# A test's name, and the user's function if it is one. `alone` is for methods without a model.
read_test <- function(test, alone = FALSE) {
  if (is.function(test)) {
    return(list(test = "custom", user_test = checked_user_test(test)))
  }
  test <- check_choice(test, tests_with("is_public"))
  list(test = if (alone) linear_form(test) else test)
}

stand_in_for <- function(test, purpose) if (is.na(test_table[[test, purpose]])) test else test_table[[test, purpose]]
linear_form <- function(test) stand_in_for(test, "on_lines")
lag_test <- function(test) stand_in_for(test, "chooses_tau")

# A test that sees curves starts from those that the mixed model finds.
test_request <- function(test) list(test = linear_form(test), has_curves = test %in% c("auto", "hsic"))
