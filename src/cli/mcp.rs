use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::agent::tools;
use crate::engine::Tool;
use crate::memory;
use crate::places::Places;
use crate::protocol::role::{Line, Request};

/// What the user's own agent is offered.
const MEMORY: [Tool; 2] = [Tool::MemorySearch, Tool::MemoryRead];

/// Serve a role's tools over MCP on stdio; outside a role, serve team memory to your own agent
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match Server.serve(rmcp::transport::stdio()).await {
            Ok(service) => Ok(service.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    // A thread may still be reading stdin.
    runtime.shutdown_background();
    served
}

struct Server;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tenon", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let offered = offered().map_err(|error| ErrorData::internal_error(format!("{error:#}"), None))?;
        let describe =
            |tool: Tool| rmcp::model::Tool::new(tool.name(), tools::description(tool), Arc::new(tools::schema(tool)));
        Ok(ListToolsResult::with_all_items(offered.into_iter().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = Tool::ALL.into_iter().find(|tool| tool.name() == request.name);
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None))?;
        let result = match call(tool, request.arguments.unwrap_or_default().into()) {
            Ok(answer) => CallToolResult::success(vec![ContentBlock::text(answer.to_string())]),
            Err(reason) => CallToolResult::error(vec![ContentBlock::text(format!("{reason:#}"))]),
        };
        Ok(result.into())
    }
}

fn offered() -> Result<Vec<Tool>> {
    if Line::socket().is_none() {
        return Ok(MEMORY.into());
    }
    Ok(serde_json::from_value(Line::open()?.ask(&Request::Tools)?)?)
}

fn call(tool: Tool, arguments: Value) -> Result<Value> {
    if Line::socket().is_none() && MEMORY.contains(&tool) {
        return memory::call(&Places::here()?, tool, arguments).map_err(anyhow::Error::msg);
    }
    Line::open()?.ask(&Request::Call { tool, arguments })
}
