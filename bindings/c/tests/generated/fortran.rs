//! Prints the C interface as a Fortran module.

use cbindgen::Bindings;
use cbindgen::ir::{Enum, Field, Function, IntKind, ItemContainer, Literal, PrimitiveType, Struct, Type};

pub fn module(bindings: &Bindings) -> String {
    let (mut types, mut handles) = (String::new(), Vec::new());
    for item in &bindings.items {
        types += &match item {
            ItemContainer::Enum(enumeration) => enumerators(enumeration),
            ItemContainer::Struct(structure) => derived_type(structure),
            ItemContainer::OpaqueItem(handle) => {
                let name = handles.push_mut(handle.export_name.as_str());
                format!("  type, bind(c) :: {name}\n    type(c_ptr) :: handle = c_null_ptr\n  end type\n\n")
            }
            other => panic!("{} has no Fortran form", other.deref().name()),
        };
    }
    let interfaces: String = bindings.functions.iter().map(interface).collect();
    let for_handles =
        |text: &str| handles.iter().map(|name| text.replace("HANDLE", name)).collect::<String>();
    let names = for_handles("    module procedure free_HANDLE\n");
    let frees = for_handles(
        "
  subroutine free_HANDLE(object)
    type(HANDLE), intent(inout) :: object
    if (c_basisjit_free(object%handle) == BASISJIT_STATUS_OK) object%handle = c_null_ptr
  end subroutine
",
    );
    format!(
        "! What basisjit.h declares and describes, generated from the Rust source in bindings/c/src.
! Programs use the module basisjit, which wraps the functions whose names start with c_.
module basisjit_c
  use, intrinsic :: iso_c_binding
  implicit none

{types}  interface
{interfaces}  end interface

  interface basisjit_free
{names}  end interface

contains
{frees}end module
"
    )
}

fn enumerators(enumeration: &Enum) -> String {
    let lines = enumeration.variants.iter().map(|variant| match &variant.discriminant {
        Some(Literal::Expr(value)) => format!("    enumerator :: {} = {value}\n", variant.export_name),
        _ => format!("    enumerator :: {}\n", variant.export_name),
    });
    format!("  enum, bind(c)\n{}  end enum\n\n", lines.collect::<String>())
}

/// Its fields start as zeros, which are the defaults.
fn derived_type(structure: &Struct) -> String {
    let line = |Field { name, ty, .. }: &Field| {
        let (ty, extent) = match ty {
            Type::Array(item, len) => (&**item, format!("({})", len.as_str())),
            single => (single, String::new()),
        };
        let zero = match ty {
            Type::Ptr { .. } => "c_null_ptr".to_owned(),
            Type::Path(path) => format!("{}()", path.name()),
            Type::Primitive(PrimitiveType::Bool) => ".false.".to_owned(),
            Type::Primitive(PrimitiveType::Char) => "c_null_char".to_owned(),
            _ => "0".to_owned(),
        };
        format!("    {} :: {name}{extent} = {zero}\n", type_name(ty))
    };
    let fields: String = structure.fields.iter().map(line).collect();
    format!("  type, bind(c) :: {}\n{fields}  end type\n\n", structure.export_name)
}

fn interface(function: &Function) -> String {
    let name = function.path.name();
    let names: Vec<_> = function.args.iter().map(|argument| argument.name.as_deref().unwrap()).collect();
    let lines = function
        .args
        .iter()
        .zip(&names)
        .map(|(argument, name)| format!("      {}\n", dummy(&argument.ty, name)));
    let has_text = function.args.iter().map(|argument| &argument.ty).chain([&function.ret]).any(is_text);
    let prefix = if has_text || name == "basisjit_free" { "c_" } else { "" };
    let result = if is_text(&function.ret) { "type(c_ptr)" } else { "integer(c_int)" };
    format!(
        "    {result} function {prefix}{name}( &\n        {}) &\n        bind(c, name='{name}')\n      import\n{}    end function\n",
        names.join(", "),
        lines.collect::<String>()
    )
}

fn dummy(ty: &Type, name: &str) -> String {
    let Type::Ptr { ty: target, is_const, .. } = ty else {
        return format!("{}, value :: {name}", type_name(ty));
    };
    match (&**target, name) {
        (Type::Primitive(PrimitiveType::Void), _) => format!("type(c_ptr), value :: {name}"),
        (Type::Ptr { ty: handle, .. }, _) => format!("{}, intent(inout) :: {name}", type_name(handle)),
        (_, "options") => format!("{}, intent(in), optional :: {name}", type_name(target)),
        (_, "result" | "array") => format!("{}, intent(inout) :: {name}", type_name(target)),
        _ if is_text(ty) || ["positions", "fields"].contains(&name) => {
            assert!(is_const);
            format!("{}, intent(in) :: {name}(*)", type_name(target))
        }
        // A handle's type holds one pointer, and is passed as that pointer is.
        _ => format!("{}, value :: {name}", type_name(target)),
    }
}

fn is_text(ty: &Type) -> bool {
    matches!(ty, Type::Ptr { ty, .. } if **ty == Type::Primitive(PrimitiveType::Char))
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Path(path) => return format!("type({})", path.name()),
        Type::Ptr { .. } => "type(c_ptr)",
        Type::Primitive(PrimitiveType::Bool) => "logical(c_bool)",
        Type::Primitive(PrimitiveType::Char) => "character(kind=c_char)",
        Type::Primitive(PrimitiveType::Double) => "real(c_double)",
        Type::Primitive(PrimitiveType::Integer { kind: IntKind::Int, .. }) => "integer(c_int)",
        Type::Primitive(PrimitiveType::Integer { kind: IntKind::Size, .. }) => "integer(c_size_t)",
        other => panic!("{other:?} has no Fortran form"),
    }
    .to_owned()
}
