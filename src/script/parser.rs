//! A Pratt parser that groups operators as BehaviorTree.CPP 4.10 does.

use std::ops::Range;

use super::{
    Dialect, MAX_NESTING, SyntaxError, Variable,
    functions::Function,
    lexer::{Lexer, Token},
    syntax::{Arithmetic, Assignment, Bits, Comparison, Expr, ExprId, Logic, Prefix},
};
use crate::value::FieldPath;

const CHOICE: u8 = 2;
const COMPARISON: u8 = 5;
const PREFIX: u8 = 10;

/// How tightly an infix operator binds.
fn strength(token: Token) -> Option<u8> {
    Some(match token {
        Token::Assign(_) => 1,
        Token::Question => CHOICE,
        Token::Logic(Logic::Or) => 3,
        Token::Logic(Logic::And) => 4,
        Token::Compare(_) => COMPARISON,
        Token::Bits(Bits::Or | Bits::Xor) => 6,
        Token::Bits(Bits::And) => 7,
        Token::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) | Token::Concat => 8,
        Token::Arithmetic(_) => 9,
        _ => return None,
    })
}

pub(super) fn parse(
    text: &str,
    dialect: Dialect,
    resolve: &mut dyn FnMut(&str) -> Variable,
) -> Result<Box<[Expr]>, SyntaxError> {
    let mut lexer = Lexer::new(text);
    let (token, bytes) = lexer.next()?;
    let exprs = Vec::with_capacity(16);
    let mut parser = Parser {
        text,
        lexer,
        token,
        bytes,
        dialect,
        resolve,
        exprs,
        depth: 0,
    };
    let first = parser.statement()?;
    if parser.token != Token::End {
        let mut statements = vec![first];
        while parser.token != Token::End {
            statements.push(parser.statement()?);
        }
        parser.exprs.push(Expr::Statements(statements.into()));
    }
    Ok(parser.exprs.into())
}

/// A parsed expression. A long `a + b + ...` grows in height without any bracket.
#[derive(Clone, Copy)]
struct Parsed {
    id: ExprId,
    height: usize,
}

type Parsing = Result<Parsed, SyntaxError>;

struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    token: Token<'a>,
    bytes: Range<usize>,
    dialect: Dialect,
    resolve: &'a mut dyn FnMut(&str) -> Variable,
    exprs: Vec<Expr>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>, SyntaxError> {
        let taken = self.token;
        (self.token, self.bytes) = self.lexer.next()?;
        Ok(taken)
    }

    fn expect(&mut self, token: Token, what: &str, help: &'static str) -> Result<(), SyntaxError> {
        match self.token == token {
            true => self.advance().map(drop),
            false => Err(self.unexpected(what, help)),
        }
    }

    fn unexpected(&self, what: &str, help: &'static str) -> SyntaxError {
        let message = match self.token {
            Token::End => format!("the script ends where {what} is due"),
            _ => format!(
                "expected {what}, found `{}`",
                &self.text[self.bytes.clone()]
            ),
        };
        SyntaxError {
            bytes: self.bytes.clone(),
            message,
            help,
        }
    }

    fn too_deep(&self) -> SyntaxError {
        SyntaxError {
            bytes: self.bytes.clone(),
            message: format!("the script nests deeper than the limit of {MAX_NESTING} levels"),
            help: "split it into several statements",
        }
    }

    fn push(&mut self, expr: Expr, operands: &[Parsed]) -> Parsing {
        let height = operands
            .iter()
            .map(|operand| operand.height + 1)
            .max()
            .unwrap_or(0);
        if height > MAX_NESTING {
            return Err(self.too_deep());
        }
        self.exprs.push(expr);
        Ok(Parsed {
            id: self.exprs.len() as ExprId - 1,
            height,
        })
    }

    fn statement(&mut self) -> Result<ExprId, SyntaxError> {
        let statement = self.expression(0)?;
        while self.token == Token::Semicolon {
            self.advance()?;
        }
        Ok(statement.id)
    }

    fn expression(&mut self, weakest: u8) -> Parsing {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(self.too_deep());
        }
        let mut left = self.operand()?;
        while let Some(strength) = strength(self.token).filter(|&strength| strength >= weakest) {
            left = match self.advance()? {
                Token::Assign(assignment) => self.assignment(assignment, left),
                Token::Question => self.choice(left),
                Token::Compare(comparison) => self.comparisons(comparison, left),
                operator => self.binary(operator, strength, left),
            }?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn binary(&mut self, operator: Token, strength: u8, left: Parsed) -> Parsing {
        let right = self.expression(strength + 1)?;
        let expr = match operator {
            Token::Arithmetic(operator) => Expr::Arithmetic(operator, left.id, right.id),
            Token::Bits(operator) => Expr::Bits(operator, left.id, right.id),
            Token::Logic(operator) => Expr::Logic(operator, left.id, right.id),
            _ => Expr::Concat(left.id, right.id),
        };
        self.push(expr, &[left, right])
    }

    fn assignment(&mut self, assignment: Assignment, left: Parsed) -> Parsing {
        if let Some(Expr::Field(..)) = self.exprs.last() {
            return Err(SyntaxError {
                bytes: self.bytes.clone(),
                message: "a field of a message cannot be assigned to".into(),
                help: "keep the value in a key of its own, and give that to the leaf's field",
            });
        }
        // A name is the last expression so far. It is taken back: a target is not a read.
        let target = self.exprs.pop_if(|expr| matches!(expr, Expr::Variable(_)));
        let right = self.expression(0)?;
        match target {
            Some(Expr::Variable(target)) => {
                self.push(Expr::Assign(assignment, target, right.id), &[right])
            }
            _ => self.push(Expr::BadAssign, &[left]),
        }
    }

    fn choice(&mut self, condition: Parsed) -> Parsing {
        let then = self.expression(0)?;
        self.expect(
            Token::Colon,
            "`:`",
            "a choice is written `condition ? a : b`",
        )?;
        let otherwise = self.expression(CHOICE)?;
        if matches!(self.token, Token::Assign(_)) {
            let help = "put brackets round an assignment inside a choice";
            return Err(self.unexpected("the end of the choice", help));
        }
        self.push(
            Expr::Choose(condition.id, then.id, otherwise.id),
            &[condition, then, otherwise],
        )
    }

    fn comparisons(&mut self, first: Comparison, left: Parsed) -> Parsing {
        let right = self.expression(COMPARISON + 1)?;
        if !matches!(self.token, Token::Compare(_)) {
            return self.push(Expr::Compare(first, left.id, right.id), &[left, right]);
        }
        let (mut links, mut operands) = (vec![(first, right.id)], vec![left, right]);
        while let Token::Compare(comparison) = self.token {
            self.advance()?;
            let next = self.expression(COMPARISON + 1)?;
            links.push((comparison, next.id));
            operands.push(next);
        }
        self.push(Expr::Chain(left.id, links.into()), &operands)
    }

    fn operand(&mut self) -> Parsing {
        let literal = match self.token {
            Token::Int(int) => Expr::Int(int),
            Token::Real(real) => Expr::Real(real),
            Token::Text(text) => Expr::Text(text.into()),
            Token::Name(name, path) => return self.name(name, path),
            Token::Arithmetic(Arithmetic::Subtract) => return self.prefixed(Prefix::Negate),
            Token::Complement => return self.prefixed(Prefix::Complement),
            Token::Not => return self.prefixed(Prefix::Not),
            Token::Open => return self.bracketed(),
            _ => return Err(self.unexpected("a value", "write a number, a 'string' or a key here")),
        };
        self.advance()?;
        self.push(literal, &[])
    }

    fn prefixed(&mut self, prefix: Prefix) -> Parsing {
        self.advance()?;
        let operand = self.expression(PREFIX)?;
        self.push(Expr::Prefix(prefix, operand.id), &[operand])
    }

    fn bracketed(&mut self) -> Parsing {
        self.advance()?;
        let inner = self.expression(0)?;
        self.expect(Token::Close, "`)`", "close the bracket")?;
        Ok(inner)
    }

    fn name(&mut self, name: &str, path: &str) -> Parsing {
        let bytes = self.bytes.clone();
        self.advance()?;
        if self.dialect == Dialect::WithFunctions && self.token == Token::Open && path.is_empty() {
            return self.call(name, bytes);
        }
        let variable = (self.resolve)(name);
        if path.is_empty() {
            return self.push(Expr::Variable(variable), &[]);
        }
        let path = FieldPath::parse(path).ok_or_else(|| SyntaxError {
            bytes,
            message: format!("`{path}` is not a field path"),
            help: "an index is a small whole number: poses[0] or poses[-1]",
        })?;
        self.push(Expr::Field(variable, path), &[])
    }

    fn call(&mut self, name: &str, bytes: Range<usize>) -> Parsing {
        let mut arguments = Vec::new();
        while arguments.is_empty() || self.token == Token::Comma {
            self.advance()?;
            arguments.push(self.expression(0)?);
        }
        self.expect(Token::Close, "`)`", "close the list of arguments")?;
        let function = Function::find(name, arguments.len()).ok_or_else(|| SyntaxError {
            bytes,
            message: format!("no function `{name}` takes {} arguments", arguments.len()),
            help: Function::LIST,
        })?;
        self.push(
            Expr::Call(function, arguments.iter().map(|a| a.id).collect()),
            &arguments,
        )
    }
}
