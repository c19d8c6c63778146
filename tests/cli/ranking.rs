use crate::support::{CLEAN, EXAMPLE, Tree, flawed, items};

#[test]
fn every_function_is_listed_in_the_order_asked_for() {
    let tree = Tree::new(&[]);
    for order in ["risk", "payoff"] {
        let run = tree.run_on(EXAMPLE, &format!("rank --format json --order {order}"));
        let worth = |function: &serde_json::Value| {
            let number = |field: &str| function[field].as_f64().unwrap() as f32;
            number("risk")
                / if order == "risk" { 1.0 } else { number("end_line") - number("start_line") + 1.0 }
        };
        let worths: Vec<_> = items(&run.json()["functions"]).iter().map(worth).collect();
        assert_eq!((run.status, worths.len()), (0, 6));
        assert!(worths.is_sorted_by(|a, b| a >= b), "{order}: {worths:?}");
    }
    assert_eq!(tree.run_on(EXAMPLE, "rank --format csv --top 2").stdout.lines().count(), 3);
}

#[test]
fn a_finding_raises_the_risk_and_leaves_the_models_score_alone() {
    let tree = Tree::new(&[("a.c", &format!("{CLEAN}{}", flawed("ping"))), ("alone.txt", "")]);
    let first = tree.run("rank --format json").json()["functions"][0].clone();
    assert!(first["name"] == "ping" && first["flagged"] == true && first["findings"] == 1, "{first}");

    tree.write("a.c", flawed("ping"));
    let alone =
        tree.run("rank --format json --ignore command-injection,suspect-operation").json()["functions"][0]
            .clone();
    assert!(alone["risk"] == first["model_risk"] && alone["model_risk"] == first["model_risk"], "{alone}");
    assert!(first["risk"].as_f64() > first["model_risk"].as_f64());
}

#[test]
fn functions_to_read_next_are_not_findings() {
    let run = Tree::new(&[("a.c", CLEAN)]).run("scan");
    assert!(run.status == 0 && run.stdout.contains("Read next") && run.stdout.contains("twice"), "{run:?}");
}

#[test]
fn functions_of_one_pattern_share_their_odds() {
    let getter = |name| format!("int {name}(struct lamp *lamp) {{ lock(lamp); return lamp->{name}; }}\n");
    let other = "void fill(char *to, unsigned n) { while (n--) to[n] = '-'; }\n";
    let tree =
        Tree::new(&[("a.c", &[getter("hue"), other.into(), getter("level"), getter("mode")].concat())]);
    let run = tree.run("rank --format json --ignore suspect-operation").json();
    assert_eq!(items(&run["functions"]).len(), 4);
    for function in items(&run["functions"]) {
        let [shared, alone] = ["risk", "model_risk"].map(|field| function[field].as_f64().unwrap());
        let lookalikes = if function["name"] == "fill" { 0 } else { 2 };
        let ratio = (alone / (1.0 - alone)) / (shared / (1.0 - shared));
        assert!(
            function["lookalikes"] == lookalikes && (ratio - f64::from(lookalikes + 1)).abs() < 1e-3,
            "{function}"
        );
    }

    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/models/tests/data/boost-1.model");
    tree.write("own.model", std::fs::read(stored).unwrap());
    let run = tree.run("rank a.c --format json --model own.model").json();
    assert!(items(&run["functions"]).iter().all(|function| function["risk"] == function["model_risk"]));
}

#[test]
fn an_undecided_operation_counts_against_its_own_function_and_not_an_overload() {
    let code =
        "int at(int n) { return n > 0; }\nint at(const unsigned char *p, int n) {\n return p[p[n]]; }\n";
    let run = Tree::new(&[("a.cpp", code)]).run("rank --format json").json();
    let [indexing, plain] = [0, 1].map(|place| &run["functions"][place]);
    let raised = |function: &serde_json::Value| {
        function["risk"].as_f64().unwrap() / function["model_risk"].as_f64().unwrap()
    };
    assert!(indexing["start_line"] == 2 && indexing["suspicion"].as_f64() > Some(0.0), "{indexing}");
    assert!(plain["suspicion"] == 0.0 && raised(plain) < raised(indexing).min(1.0), "{plain}");
}
